"""`hermes plugins test`."""

import contextlib
import os
import signal
import sys
import textwrap
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from hermes_core.cli import options
from hermes_core.cli.output import announced, print_json, print_table, printable, warn
from hermes_core.config import resolve
from hermes_core.vendor.conformance import examine, select_checks
from hermes_core.vendor.report import Report
from hermes_sdk import FileError, InputError
from hermes_sdk.testing.check import Check
from hermes_sdk.testing.runner import Outcome, Status
from hermes_sdk.testing.trial import PATIENCE

_MARKS: dict[Status, str] = {"passed": ".", "failed": "F", "lacking": "-", "expected": "x", "skipped": "s"}


def test(
    ctx: typer.Context,
    backend: Annotated[
        str | None, typer.Argument(metavar="BACKEND", help="A built-in or a plugin's.")
    ] = None,
    level: Annotated[
        str, typer.Option(help="required, full, or auto: full for a stream into bash.")
    ] = "auto",
    only: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="An id, a group or a glob. Repeatable.")
    ] = None,
    expect_failure: Annotated[
        list[str] | None, typer.Option(metavar="ID=REASON", help="A check that cannot pass. Repeatable.")
    ] = None,
    patience: Annotated[
        int, typer.Option(min=1, max=3600, metavar="S", help="When a call counts as hung.")
    ] = PATIENCE,
    long_command: Annotated[
        int, typer.Option(min=0, max=86_400, metavar="S", help="Also try a command, and a rest, this long.")
    ] = 0,
    many_sandboxes: Annotated[
        int, typer.Option(min=0, max=1000, metavar="N", help="Also make and list this many sandboxes.")
    ] = 0,
    drop_connection: Annotated[
        str, typer.Option(metavar="COMMAND", help="A host command that cuts the backend's connections.")
    ] = "",
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    as_json: options.AsJson = False,
    list_only: Annotated[bool, typer.Option("--list", help="List the checks, and run none.")] = False,
) -> None:
    """Run the conformance kit on a backend. It creates real sandboxes, and removes them."""
    scope = resolve(ctx.obj)
    checks = select_checks(scope, only or ())
    if list_only:
        _print_checks(checks, as_json)
        return
    if not backend:
        raise InputError("Name the backend to test.", hint="`hermes backends` shows them.")
    if junit:
        _write(junit, b"")  # Finds a bad path now, and not after the run.
    announced(scope)
    expected = dict(item.partition("=")[::2] for item in expect_failure or ())
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a cancelled CI job cleans up.
    with _stdout_to_stderr(), _progress(len(checks)) as progress:
        report = examine(
            scope,
            backend,
            checks,
            level=level,
            expected_failures=expected,
            patience=patience,
            long_command=long_command,
            many_sandboxes=many_sandboxes,
            drop_command=drop_connection,
            progress=progress,
        )
    if junit:
        _write(junit, report.as_junit())
    if as_json:
        print_json(report.as_dict())
    else:
        _print_report(report)
    for leftover in report.leftovers:
        warn(leftover)
    raise typer.Exit(0 if report.passed else 1)


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise FileError(
            f"Cannot write {path}: {error.strerror}", hint="Choose another --junit file."
        ) from error


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """What a backend or its children print must not end up in the report."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Callable[[Outcome], None]]:
    """A line for each group and a mark for each check, on standard error."""
    done: list[Outcome] = []

    def show(outcome: Outcome) -> None:
        if not done or _group(done[-1]) != _group(outcome):
            start = "\n" if done else ""
            print(f"{start}[{len(done) + 1:>3}/{total}] {_group(outcome):<12} ", end="", file=sys.stderr)
        done.append(outcome)
        print(_MARKS[outcome.status], end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if done:
            print("\n", file=sys.stderr, flush=True)


def _group(outcome: Outcome) -> str:
    return outcome.check.id.partition(".")[0]


def _print_checks(checks: list[Check], as_json: bool) -> None:
    if as_json:
        print_json([{"id": check.id, "level": check.level, "title": check.title} for check in checks])
    else:
        print_table(["Check", "Level", "What holds"], [(c.id, c.level, c.title) for c in checks])


def _print_report(report: Report) -> None:
    rows = []
    for group, outcomes in groupby(report.outcomes, _group):
        statuses = [outcome.status for outcome in outcomes]
        rows.append([group, *(statuses.count(status) or "" for status in _MARKS)])
    print_table(["Group", *(status.title() for status in _MARKS)], rows)
    for status in ("skipped", "expected", "lacking", "failed"):
        # Checks with one cause are shown together: a backend that cannot start fails nearly all of them.
        for first, *others in sorted(report.causes(status), key=lambda cause: cause[0].not_tried):
            ids = ", ".join(outcome.check.id for outcome in (first, *others))
            label = "NOT TRIED" if first.not_tried else status.upper()
            print("\n" + textwrap.fill(f"{label} {ids}", 100, subsequent_indent="  "))
            title = (
                f"{first.check.title}\n" if not others and (status != "skipped" or first.not_tried) else ""
            )
            print(textwrap.indent(printable(title + first.detail), "    "))
    counts = ", ".join(f"{len(report.having(status))} {status}" for status in _MARKS if report.having(status))
    verdict = "passes" if report.passed else "FAILS"
    subject = (
        f"the {report.level} level" if report.complete else f"the selected checks at the {report.level} level"
    )
    print(f"\n{printable(report.backend)} {verdict} {subject}: {counts} in {report.seconds:.1f} s.")
    if report.not_tried:
        print(
            textwrap.fill(f"Not tried: {', '.join(outcome.check.id for outcome in report.not_tried)}.", 100)
        )
