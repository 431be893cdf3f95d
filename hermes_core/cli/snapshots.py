"""`hermes snapshots`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from hermes_core.cli import options
from hermes_core.cli.asking import approver
from hermes_core.cli.output import print_json, print_table, printable, warn
from hermes_core.cli.run import script_of
from hermes_core.sessions import Session, open_session
from hermes_core.sessions.stored.snapshots import Snapshot, list_snapshots, remove_snapshot, snapshots_of
from hermes_sdk import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, help="Save a sandbox's files, to start others from them."
)


@app.command(context_settings={"allow_interspersed_args": False})
def create(
    ctx: typer.Context,
    command: Annotated[list[str] | None, typer.Argument(help="Set-up to run first. It must succeed.")] = None,
    backend: options.Backend = None,
    session_id: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="Take its directory and exports.")
    ] = None,
    fresh: options.Fresh = False,
    image: options.Image = None,
    snapshot: options.SnapshotId = None,
    timeout: Annotated[float | None, typer.Option(metavar="S", help="The seconds that set-up gets.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Approve the set-up if it needs approval.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Save this profile's sandbox, or a fresh one after its set-up, and print the snapshot's id."""
    approve = approver(yes)
    choices: dict[str, Any] = {"fresh": fresh, "image": image, "snapshot": snapshot}
    with open_session(
        backend, None, session_id, approve=approve, notify=warn, launch=ctx.obj, **choices
    ) as session:
        snapshots_of(session._operations.plan.backend)  # before the set-up takes its time
        if command:
            _set_up(session, script_of(command), timeout)
        elif not (snapshot or session.scope.get("terminal.container_persistent")):
            raise InputError(
                "This sandbox is new, so there is nothing to save.", hint="Give a command that sets it up."
            )
        saved = session.snapshot()
        for notice in session.take_notices():
            warn(notice)
        if as_json:
            print_json(_fields(saved))
        else:
            print(saved.id)
            if saved.left_out:
                warn(f"The snapshot leaves out {', '.join(saved.left_out)}.")


@app.command("list")
def list_all(ctx: typer.Context, as_json: options.AsJson = False) -> None:
    """List this profile's snapshots, oldest first."""
    snapshots = list_snapshots(launch=ctx.obj)
    if as_json:
        print_json([*map(_fields, snapshots)])
    elif snapshots:
        cells = [
            (s.id, s.backend, s.image, f"{s.created.astimezone():%Y-%m-%d %H:%M}", ", ".join(s.left_out))
            for s in snapshots
        ]
        print_table(["Snapshot", "Backend", "Image", "Taken", "Left out"], cells)
    else:
        print("There are no snapshots.")


@app.command()
def remove(
    ctx: typer.Context, snapshots: Annotated[list[str], typer.Argument(help="Ids, as `list` shows them.")]
) -> None:
    """Delete snapshots. One that an open session was started from is refused."""
    for id in snapshots:
        remove_snapshot(id, notify=warn, launch=ctx.obj)
        print(printable(f"Removed {id}."))


def _set_up(session: Session, script: str, timeout: float | None) -> None:
    """Its output goes to stderr, which leaves stdout to the id."""
    result = session.run(script, timeout, on_output=lambda text: typer.echo(text, nl=False, err=True))
    for notice in result.notices:
        warn(notice)
    if result.exit_code:
        ending = "timed out" if result.timed_out else f"ended with {result.exit_code}"
        hint = "Raise the limit with --timeout." if result.timed_out else "Correct it, and try again."
        raise InputError(f"The set-up {ending}, so no snapshot was taken.", hint=hint)


def _fields(snapshot: Snapshot) -> dict[str, Any]:
    return asdict(snapshot) | {"created": snapshot.created.isoformat()}
