"""`hermes backends` and `hermes status`."""

from collections.abc import Iterable

import typer

from hermes_core.cli import options
from hermes_core.cli.config import print_sources
from hermes_core.cli.output import announced, print_json, print_table, printable
from hermes_core.config import resolve
from hermes_core.diagnostics import BackendRow, backend_rows
from hermes_core.plugins import discover


def backends(ctx: typer.Context, as_json: options.AsJson = False) -> None:
    """List the backends, whether each is ready, and what each can do. Creates no sandbox."""
    rows = backend_rows(announced(resolve(ctx.obj)))
    if as_json:
        print_json([row.as_dict() for row in rows])
    else:
        _print_backends(rows)


def _print_backends(rows: Iterable[BackendRow]) -> None:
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


def status(ctx: typer.Context) -> None:
    """Show the profile, the backend and who chose it, and each plugin's backends."""
    scope = announced(resolve(ctx.obj))
    print_sources(scope)
    choice = scope.leaf("terminal.backend")
    print(printable(f"Backend: {choice.value}, {'pinned by' if choice.pinned else 'from'} {choice.origin}\n"))
    _print_backends(backend_rows(scope, builtins=False))
    for info in discover(scope).plugins():
        if info.status not in ("enabled", "ignored"):
            names = f" ({', '.join(info.backends)})" if info.backends else ""
            print(printable(f"Plugin {info.name}{names}: {info.status}. {info.error or ''}".rstrip()))
