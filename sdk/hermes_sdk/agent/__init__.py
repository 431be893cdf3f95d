"""Runs a plugin of ours inside Hermes Agent, whose entry point names `hermes_sdk.agent:register`."""

from importlib import import_module
from pathlib import Path
from typing import Any

from hermes_sdk.errors import PluginError
from hermes_sdk.manifest import MANIFEST_NAMES, Manifest

__all__ = ["register"]


def register(ctx: Any) -> None:
    """Registers the backends of the native plugin that has the same name as the one being loaded."""
    from importlib.metadata import entry_points

    from hermes_sdk.agent.registration import register_plugin

    for point in entry_points(group="hermes_terminal.plugins", name=ctx.plugin_id):
        register_plugin(ctx, point.load(), _manifest(point.module, ctx.plugin_id))
        return
    raise PluginError(
        f"No entry point in hermes_terminal.plugins is called {ctx.plugin_id}.",
        hint="Give the plugin the same name in both entry-point groups.",
    )


def _manifest(module: str, name: str) -> Manifest:
    while module:
        for directory in getattr(import_module(module), "__path__", ()):
            for path in (Path(directory, file) for file in MANIFEST_NAMES):
                if path.is_file():
                    return Manifest.read(path)
        module = module.rpartition(".")[0]
    return Manifest(name=name)
