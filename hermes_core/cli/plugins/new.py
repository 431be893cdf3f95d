"""`hermes plugins new`."""

import os
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hermes_core.cli.output import printable
from hermes_core.vendor.scaffold import project_directory, scaffold


class Transport(StrEnum):
    STREAM = "stream"
    ONESHOT = "oneshot"
    API = "api"


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The backend's name, as in terminal.backend.")],
    output_dir: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to put hermes-backend-NAME.")
    ] = Path(),
    transport: Annotated[
        Transport | None,
        typer.Option(
            help="stream (the default) keeps a process open inside; oneshot runs each command to its end; "
            "api does so over HTTP, with asyncio, a token and native files."
        ),
    ] = None,
    description: Annotated[str | None, typer.Option(help="One line about the backend.")] = None,
    author: Annotated[str, typer.Option(help="For pyproject.toml.")] = "",
    no_input: Annotated[bool, typer.Option("--no-input", help="Ask nothing.")] = False,
) -> None:
    """Create a backend that works and passes the conformance kit."""
    project_directory(name, output_dir)  # Refuses before it asks anything.
    if not no_input and sys.stdin.isatty():
        if description is None:
            description = typer.prompt("One line about the backend", default="", show_default=False)
        if transport is None:
            transport = _ask_for_transport()
    chosen = (transport or Transport.STREAM).value
    project = scaffold(name, output_dir, transport=chosen, description=description or "", author=author)
    path = printable(shlex.quote(os.path.join(os.curdir, project)))
    stand_in = f"python {path}/tests/service.py " if transport is Transport.API else ""
    print(f"Created {path}. Next:\n  pip install {path}\n  {stand_in}hermes plugins test {name}")


def _ask_for_transport() -> Transport:
    if typer.confirm("Can your service keep a process open, with its input and output?", True):
        return Transport.STREAM
    return Transport.API if typer.confirm("Do you reach it over an HTTP API?", False) else Transport.ONESHOT
