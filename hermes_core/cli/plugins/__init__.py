"""`hermes plugins`."""

import typer

from hermes_core.cli.lazy import lazy_group

COMMANDS = {
    "list": "hermes_core.cli.plugins.manage:list_plugins",
    "show": "hermes_core.cli.plugins.manage:show",
    "enable": "hermes_core.cli.plugins.manage:enable",
    "disable": "hermes_core.cli.plugins.manage:disable",
    "install": "hermes_core.cli.plugins.install:install",
    "remove": "hermes_core.cli.plugins.install:remove",
    "new": "hermes_core.cli.plugins.new:new",
    "test": "hermes_core.cli.plugins.test:test",
    "bundle": "hermes_core.cli.plugins.bundle:bundle",
}

app = typer.Typer(cls=lazy_group(COMMANDS), add_completion=False, no_args_is_help=True)


@app.callback()
def plugins() -> None:
    """Manage, create and test plugins."""
