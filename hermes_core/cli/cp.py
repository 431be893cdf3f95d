"""`hermes cp`: files and trees between the host and the backend."""

import os
import posixpath
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated

import typer

from hermes_core.cli import options
from hermes_core.cli.output import warn
from hermes_core.sessions import open_session
from hermes_sdk import InputError


def cp(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SRC", help="A file or a directory.")],
    destination: Annotated[str, typer.Argument(metavar="DST", help="Its new name, or a directory for it.")],
    backend: options.Backend = None,
    session_id: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="The session whose directory to start from.")
    ] = None,
) -> None:
    """Copy a file or a directory to or from the backend, whose side is written :PATH."""
    if source.startswith(":") == destination.startswith(":") or not (source and destination):
        raise InputError(
            "One of SRC and DST must be a path on this machine, and the other a path in the backend.",
            hint="Write the backend's side with a colon: hermes cp notes.txt :notes.txt",
        )
    with (
        open_session(backend, session_id=session_id, notify=warn, launch=ctx.obj) as session,
        _progress_bar() as progress,
    ):
        if destination.startswith(":"):
            target = destination[1:] or "."
            if os.path.isdir(source):  # a file finds its way into a directory without this call
                target = _target(source, target, session.is_directory)
            skipped = session.upload(source, target, progress)
        else:
            path = source[1:] or "."
            skipped = session.download(path, _target(path, destination, os.path.isdir), progress)
    for name in skipped:
        warn(f"left out {name!r}: it is a special file, or a link that leads outside the directory")


def _target(source: str, destination: str, is_directory: Callable[[str], bool]) -> str:
    """As for `cp -r`: the source goes inside a directory that exists, and `DIR/.` stands for its contents."""
    name = posixpath.basename(source.rstrip("/"))
    if name not in ("", ".", "..", "~") and is_directory(destination):
        return posixpath.join(destination, name)
    return destination


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Appears on a terminal, once a transfer turns out to take more than one step."""
    with ExitStack() as stack:
        show: Callable[[int, int], None] | None = None

        def report(done: int, total: int) -> None:
            nonlocal show
            if show is None and done < total and sys.stderr.isatty():
                show = _start_bar(stack)
            if show:
                show(done, total)

        yield report


def _start_bar(stack: ExitStack) -> Callable[[int, int], None]:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
    )
    task = bar.add_task("", total=None)
    stack.enter_context(bar)
    return lambda done, total: bar.update(task, completed=done, total=total)
