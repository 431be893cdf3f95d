"""`hermes doctor`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from hermes_core import diagnostics
from hermes_core.cli import options
from hermes_core.cli.output import print_json, printable

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def doctor(
    ctx: typer.Context,
    as_json: options.AsJson = False,
    live: Annotated[bool, typer.Option("--live", help="Also run a command, and say where it ran.")] = False,
) -> None:
    """Check settings, pins, plugins and the backend. Fails if commands could not run as configured."""
    findings = diagnostics.doctor(ctx.obj, live=live)
    if as_json:
        print_json([finding.as_dict() for finding in findings])
    else:
        print_findings(findings)
    exit_on_errors(findings)


def print_findings(findings: Sequence[diagnostics.Finding]) -> None:
    for finding in findings:
        lines = f"{finding.label}: {finding.detail}".splitlines()
        if finding.remedy:
            lines += f"Remedy: {finding.remedy}".splitlines()
        level = typer.style(f"{finding.level:9}", fg=_COLOURS[finding.level])
        typer.echo(level + f"\n{'':9}".join(map(printable, lines)))


def exit_on_errors(findings: Sequence[diagnostics.Finding]) -> None:
    if any(finding.level == "error" for finding in findings):
        raise typer.Exit(1)
