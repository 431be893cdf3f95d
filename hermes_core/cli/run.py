"""`hermes run`: one command on the configured backend."""

import os
import shlex
from typing import Annotated

import typer

from hermes_core.cli import options
from hermes_core.cli.asking import approver, can_ask
from hermes_core.cli.output import dropping_output_at_a_signal, print_json, report, warn, write_exactly
from hermes_core.config import parse_overlay
from hermes_core.policy.masking import MASKED
from hermes_core.sessions import Result, Session, open_session
from hermes_sdk import CommandRefused, HermesError, InputError

COULD_NOT_RUN, REFUSED, INTERRUPTED, BROKEN_PIPE = 125, 126, 130, 141

app = typer.Typer(add_completion=False)


# Options end at the command, so that `hermes run ls -l` needs no quotes.
@app.command(context_settings={"allow_interspersed_args": False})
def run(
    ctx: typer.Context,
    command: Annotated[list[str], typer.Argument(help="One argument is a script, several are an argv.")],
    backend: options.Backend = None,
    session_id: Annotated[
        str | None,
        typer.Option("--session", metavar="ID", help="Keep the directory and exports under this id."),
    ] = None,
    cwd: Annotated[str | None, typer.Option(metavar="DIR", help="The directory, in the backend.")] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="S", help="Stop it after this many seconds.")
    ] = None,
    stdin: Annotated[bool, typer.Option("--stdin", help="Pass standard input to the command.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Approve it if it needs approval.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    tty: Annotated[bool, typer.Option("--tty", help="Give it a terminal, and attach this one.")] = False,
    fresh: options.Fresh = False,
    image: options.Image = None,
    snapshot: options.SnapshotId = None,
    settings: options.Settings = None,
    ports: options.Ports = None,
) -> None:
    """Run a command, and exit with its code.

    Other codes: 124 timed out, 125 could not run, 126 refused, 130 interrupted.
    """
    approve = approver(yes)
    if not (stdin or tty or can_ask()):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a plugin's own subprocess would inherit it
    # A stored session keeps its own directory, so there --cwd is for this command alone.
    start, visit = (cwd, None) if session_id is None else (None, cwd)
    try:
        if tty and as_json:
            raise InputError("A terminal's output cannot be JSON.", hint="Leave out --tty or --json.")
        with dropping_output_at_a_signal():
            session = open_session(
                backend,
                session_id=session_id,
                cwd=start,
                approve=approve,
                notify=warn,
                launch=ctx.obj,
                fresh=fresh,
                image=image,
                snapshot=snapshot,
                settings=parse_overlay(settings or []),
            )
            try:
                options.expose(session, ports)
                if tty:
                    from hermes_core.cli.attach import attach

                    code = attach(session, script_of(command), cwd=visit, timeout=timeout, approve=approve)
                else:
                    result = session.run(
                        script_of(command),
                        timeout,
                        visit,
                        # Unbuffered, since a thread may still be reading it when Python exits.
                        stdin=os.fdopen(0, "rb", buffering=0, closefd=False) if stdin else None,
                        on_bytes=None if as_json else write_exactly,
                    )
                    _show(result, as_json)
                    code = result.exit_code
            finally:
                _close(session)
    except HermesError as error:
        report(error)
        raise typer.Exit(REFUSED if isinstance(error, CommandRefused) else COULD_NOT_RUN) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:
        raise typer.Exit(BROKEN_PIPE) from None
    except OSError as error:
        warn(f"The output could not be written: {error.strerror}.")
        raise typer.Exit(COULD_NOT_RUN) from None
    # A negative code is a signal, and the system keeps only eight bits: 256 must not read as success.
    raise typer.Exit(code if 0 <= code < 256 else 128 - code if -128 < code < 0 else 255)


def script_of(arguments: list[str]) -> str:
    return arguments[0] if len(arguments) == 1 else shlex.join(arguments)


def _close(session: Session) -> None:
    try:
        session.close()
    except HermesError as error:  # the command's own outcome stands
        warn(f"{error.message} `hermes sandboxes prune` tries again.")


def _show(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.as_dict())
        return
    for notice in result.notices:
        if notice != MASKED:  # what was printed is exact
            warn(notice)
    if result.timed_out:
        warn("The command timed out and was stopped. Raise the limit with --timeout or terminal.timeout.")
