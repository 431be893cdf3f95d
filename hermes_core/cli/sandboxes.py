"""`hermes sandboxes`."""

from dataclasses import asdict
from typing import Annotated

import typer

from hermes_core.cli import options
from hermes_core.cli.output import print_json, print_table, printable, warn
from hermes_core.config import resolve
from hermes_core.sessions.sandboxes.inventory import Inventory
from hermes_sdk import InputError

app = typer.Typer(
    add_completion=False, no_args_is_help=True, help="List and remove this profile's sandboxes."
)


@app.command("list")
def list_sandboxes(ctx: typer.Context, as_json: options.AsJson = False) -> None:
    """List the sandboxes that are in use, kept for later, or abandoned by a crash."""
    inventory = Inventory(resolve(ctx.obj), warn)
    rows = inventory.rows()
    if as_json:
        print_json([asdict(row) for row in rows])
    elif rows:
        cells = [(r.backend, r.task_id, r.status, "yes" if r.persistent else "no", r.detail) for r in rows]
        print_table(["Backend", "Sandbox", "Status", "Persistent", "Detail"], cells)
    else:
        print("There are no sandboxes.")
    raise typer.Exit(1 if inventory.failures else 0)


@app.command()
def remove(
    ctx: typer.Context,
    sandbox: Annotated[str, typer.Argument(help="Its name, as `list` shows it.")],
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="Needed if two have that name.")] = None,
) -> None:
    """Destroy a sandbox with its files."""
    inventory = Inventory(resolve(ctx.obj), warn)
    rows = [row for row in inventory.rows() if row.task_id == sandbox and backend in (None, row.backend)]
    if not rows:
        raise InputError(
            f"This profile has no sandbox {sandbox!r}.", hint="`hermes sandboxes list` shows them."
        )
    if len(rows) > 1:
        names = " and ".join(row.backend for row in rows)
        raise InputError(f"{names} each have a sandbox of that name.", hint="Choose one with --backend.")
    inventory.remove(rows[0])
    print(printable(f"Removed {sandbox} ({rows[0].backend})."))


@app.command()
def prune(ctx: typer.Context) -> None:
    """Clean up what crashed processes left. A persistent sandbox is stopped and keeps its files."""
    inventory = Inventory(resolve(ctx.obj), warn)
    pruned = False
    for row in inventory.prune_all():
        print(printable(f"{'Stopped' if row.persistent else 'Removed'} {row.task_id} ({row.backend})."))
        pruned = True
    for snapshot in inventory.prune_snapshots():
        print(f"Removed the leftover snapshot {snapshot}.")
        pruned = True
    if not (pruned or inventory.failures):
        print("There is nothing to prune.")
    raise typer.Exit(1 if inventory.failures else 0)
