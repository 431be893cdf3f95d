"""`hermes plugins install` and `remove`."""

from typing import Annotated

import typer

from hermes_core.cli.output import printable, warn
from hermes_core.cli.plugins.manage import Name, enable
from hermes_core.config import resolve
from hermes_core.plugins import discover
from hermes_core.vendor.install import install_plugin, remove_plugin
from hermes_core.vendor.installer import upgrade_warning


def install(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A pip requirement, a path or a git URL.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a directory plugin of the same name.")
    ] = False,
) -> None:
    """Install a plugin and enable it. Its code runs with your rights."""
    scope = resolve(ctx.obj)
    names = install_plugin(scope, source, force=force)
    for name in names:
        print(f"Installed {printable(name)}.", flush=True)
        enable(ctx, name)
    if discover(scope).plugin(names[0], load=False).distribution and (warning := upgrade_warning()):
        warn(warning)


def remove(ctx: typer.Context, name: Name) -> None:
    """Uninstall a plugin, without running its code. Its settings and sandboxes stay."""
    scope = resolve(ctx.obj)
    plugin = remove_plugin(scope, name)
    print(f"Removed {printable(plugin.name)}.")
    if (selected := scope.get("terminal.backend")) in (*plugin.backends, plugin.name):
        warn(f"terminal.backend is still {selected}, so commands fail until you select another backend.")
