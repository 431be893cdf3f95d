"""`hermes backends`."""

from collections.abc import Iterable
from typing import Annotated

import typer

from hermes_core.cli.config import announced
from hermes_core.cli.output import print_json, print_table
from hermes_core.config import resolve
from hermes_core.diagnostics import BackendRow, backend_rows


def backends(
    ctx: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """List the backends, whether each is ready, and what each can do. Creates no sandbox."""
    rows = backend_rows(announced(resolve(ctx.obj)))
    if as_json:
        print_json([row.as_dict() for row in rows])
    else:
        print_backends(rows)


def print_backends(rows: Iterable[BackendRow]) -> None:
    print_table(
        ("", "Backend", "Status", "Source", "Capabilities", "Detail"),
        (
            (
                "*" * row.active,
                row.name,
                row.status if row.allowed else "not allowed",
                row.source,
                row.abilities,
                row.detail or row.description,
            )
            for row in rows
        ),
    )
