"""`hermes mcp`: the configured backend for any MCP agent, over standard input and output."""

import signal
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from hermes_core.cli import options
from hermes_core.cli.outliving import continue_in_a_child
from hermes_core.cli.output import warn
from hermes_core.extras import needing_extra

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def mcp(
    ctx: typer.Context,
    cwd: Annotated[str | None, typer.Option(metavar="DIR", help="Where commands start.")] = None,
    max_output_bytes: Annotated[
        int, typer.Option(min=100, help="The most output that one tool call gives the model.")
    ] = 50_000,
    raw_output: Annotated[
        bool, typer.Option("--raw-output", help="Leave colours, other escapes and redrawn lines in output.")
    ] = False,
    fresh: options.Fresh = False,
    image: options.Image = None,
    snapshot: options.SnapshotId = None,
) -> None:
    """Serve a terminal, files and background jobs to an MCP client."""
    if not sys.stdin.isatty():  # Clients kill us within seconds, and saving a sandbox can take minutes.
        continue_in_a_child(_ENDING)
    from hermes_core.sessions import open_session

    with needing_extra("mcp", "hermes mcp"):
        from hermes_core.mcp.server import create_server

    with redirect_stdout(sys.stderr):  # a plugin that prints while it loads must not corrupt the protocol
        session = open_session(
            cwd=cwd, notify=warn, launch=ctx.obj, fresh=fresh, image=image, snapshot=snapshot
        )
        limit = min(max_output_bytes, session.scope.get("terminal.max_output_bytes"))
        server = create_server(session, limit, raw_output=raw_output)

    def close() -> None:
        # Clients close our input and send SIGTERM soon after, which must not cut the clean-up short.
        for number in _ENDING:
            signal.signal(number, lambda *_: None)
        session.close()

    def end(number: int, frame: object) -> None:
        # An exception would wait for the thread that reads our input, so the signal itself ends the process.
        try:
            close()
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    for number in _ENDING:
        signal.signal(number, end)
    if sys.stdin.isatty():
        warn("Waiting for an MCP client on standard input. Ctrl-C ends it.")
    try:
        server.run("stdio")
    finally:
        close()
