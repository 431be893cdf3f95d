"""`hermes shell`: a prompt on one live session."""

import signal
import sys
from typing import Annotated

import typer

from hermes_core.cli import options


def shell(
    ctx: typer.Context,
    backend: options.Backend = None,
    session_id: Annotated[
        str | None,
        typer.Option("--session", metavar="ID", help="Keep the directory and exports under this name."),
    ] = None,
    cwd: Annotated[str | None, typer.Option(metavar="DIR", help="Where to start.")] = None,
    fresh: options.Fresh = False,
    image: options.Image = None,
    snapshot: options.SnapshotId = None,
    settings: options.Settings = None,
    ports: options.Ports = None,
) -> None:
    """Open a prompt on one live session."""
    from hermes_core.cli.output import dropping_output_at_a_signal, warn
    from hermes_core.cli.shell.loop import Shell
    from hermes_core.config import parse_overlay
    from hermes_core.sessions import open_session

    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _hang_up)
    with (
        dropping_output_at_a_signal(),
        open_session(
            backend,
            session_id=session_id,
            cwd=cwd,
            notify=warn,
            launch=ctx.obj,
            fresh=fresh,
            image=image,
            snapshot=snapshot,
            settings=parse_overlay(settings or []),
        ) as session,
    ):
        options.expose(session, ports)
        status = Shell(session, interactive=sys.stdin.isatty()).run()
    raise typer.Exit(status)


def _hang_up(number: int, frame: object) -> None:
    """A closed window must not leave the sandbox behind, nor a second signal cut the clean-up short."""
    signal.signal(number, lambda *_: None)
    raise SystemExit(128 + number)
