"""`hermes plugins bundle`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from hermes_core.cli.output import printable
from hermes_core.cli.plugins.manage import Name
from hermes_core.config import resolve
from hermes_core.plugins import discover
from hermes_core.vendor.bundle import dependencies, write_bundle
from hermes_sdk import PluginError


def bundle(
    ctx: typer.Context,
    name: Name,
    to: Annotated[Path, typer.Option(metavar="DIR", help="Where to write it, such as ~/.hermes/plugins.")],
) -> None:
    """Write a plugin as a self-contained directory, for Hermes Agent."""
    plugin = discover(resolve(ctx.obj)).plugin(name)
    if plugin.error:
        raise PluginError(f"The plugin {plugin.name} fails to load: {plugin.error}", hint="Repair it first.")
    path = write_bundle(plugin.candidate, to.expanduser())
    print(f"Wrote {printable(path)}.")
    if needed := dependencies(plugin.candidate):
        print(f"Hermes Agent's environment needs: pip install {printable(shlex.join(needed))}")
    print(
        f"With it in the agent's plugins directory, run there: hermes plugins enable {printable(plugin.name)}"
    )
