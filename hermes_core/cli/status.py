"""`hermes status`."""

import typer

from hermes_core.cli.backends import print_backends
from hermes_core.cli.config import announced, print_sources
from hermes_core.cli.output import printable
from hermes_core.config import resolve
from hermes_core.diagnostics import backend_rows
from hermes_core.plugins import discover


def status(ctx: typer.Context) -> None:
    """Show the profile, the backend and who chose it, and each plugin's backends."""
    scope = announced(resolve(ctx.obj))
    print_sources(scope)
    choice = scope.leaf("terminal.backend")
    print(printable(f"Backend: {choice.value}, {'pinned by' if choice.pinned else 'from'} {choice.origin}\n"))
    print_backends(backend_rows(scope, builtins=False))
    for info in discover(scope).plugins():
        if info.status not in ("enabled", "ignored"):
            backends = f" ({', '.join(info.backends)})" if info.backends else ""
            print(printable(f"Plugin {info.name}{backends}: {info.status}. {info.error or ''}".rstrip()))
