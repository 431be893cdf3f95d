"""`hermes shell`: a prompt on one live session."""

import sys
from typing import Annotated

import typer


def shell(
    ctx: typer.Context,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="The backend to use.")] = None,
    session_id: Annotated[
        str | None,
        typer.Option("--session", metavar="ID", help="Keep the directory and exports under this name."),
    ] = None,
    cwd: Annotated[str | None, typer.Option(metavar="DIR", help="Where to start.")] = None,
) -> None:
    """Open a prompt on one live session."""
    from hermes_core.cli.output import warn
    from hermes_core.cli.shell.loop import Shell
    from hermes_core.sessions import open_session

    with open_session(backend, session_id=session_id, cwd=cwd, notify=warn, launch=ctx.obj) as session:
        status = Shell(session, interactive=sys.stdin.isatty()).run()
    raise typer.Exit(status)
