"""`hermes plugins list`, `show`, `enable` and `disable`."""

from typing import Annotated

import typer

from hermes_core.cli import options
from hermes_core.cli.output import print_json, print_table, printable, warn
from hermes_core.config import Scope, resolve, update_list
from hermes_core.plugins import PluginInfo, discover
from hermes_core.plugins.candidate import Source
from hermes_sdk import PluginError

Name = Annotated[str, typer.Argument(metavar="NAME", help="The plugin, as `hermes plugins list` calls it.")]


def list_plugins(ctx: typer.Context, as_json: options.AsJson = False) -> None:
    """List the installed plugins, and whether each works."""
    plugins = discover(resolve(ctx.obj)).plugins()
    if as_json:
        print_json([plugin.as_dict() for plugin in plugins])
    elif not plugins:
        print("No plugin is installed. See `hermes plugins install` and `hermes plugins new`.")
    else:
        print_table(
            ["Name", "Version", "Source", "Status", "Backends", "Detail"],
            [(p.name, p.version, p.source, p.status, ", ".join(p.backends), _detail(p)) for p in plugins],
        )


def show(ctx: typer.Context, name: Name, as_json: options.AsJson = False) -> None:
    """Show a plugin's backends with their capabilities, and its hooks, settings and credentials."""
    from hermes_core.diagnostics.backends import described_backends

    scope = resolve(ctx.obj)
    catalog = discover(scope)
    plugin = catalog.plugin(name)
    rows = described_backends(scope, catalog, plugin)
    if as_json:
        capabilities = {row.name: row.capabilities for row in rows}
        print_json(
            plugin.as_dict() | {"capabilities": capabilities, "fresh": {r.name: r.fresh for r in rows}}
        )
        return
    fields: dict[str, list[str]] = {
        "Name": [plugin.name],
        "Version": [plugin.version],
        "Description": [plugin.manifest.description],
        "Source": [plugin.source],
        "Location": [plugin.location],
        "Status": [plugin.status],
        "Error": [plugin.error or ""],
        "Backends": [", ".join(plugin.backends)],
        "Capabilities": [f"{row.name}: {row.abilities or 'none'}" for row in rows],
        "Hooks": [", ".join(plugin.hooks)],
        "Credentials": [", ".join(sorted(plugin.secret_keys))],
        "Settings": _settings(plugin),
        "Not hosted": list(plugin.unhosted),
        "Notes": list(plugin.notes),
    }
    for label, values in fields.items():
        for line in "\n".join(values).splitlines():
            print(f"{label:<14}{printable(line)}")
            label = ""


def enable(ctx: typer.Context, name: Name) -> None:
    """Let a plugin load, from the next session on."""
    scope = resolve(ctx.obj)
    plugin = discover(scope).plugin(name, load=False)
    names = {plugin.name, plugin.manifest.name}
    _remove(scope, "plugins.disabled", names)
    # A native plugin needs no entry here, but Hermes Agent reads the same list.
    if plugin.source != Source.NATIVE or not scope.leaf("plugins.enabled").pinned:
        _add(scope, "plugins.enabled", plugin.name)
    plugin = discover(resolve(ctx.obj)).plugin(name)
    for note in plugin.notes:
        warn(note)
    if plugin.status == "failed":
        raise PluginError(
            f"The plugin {plugin.name} is enabled, but fails to load: {plugin.error}",
            hint=f"Repair it, or run `hermes plugins disable {plugin.name}`.",
        )
    print(f"Enabled {printable(plugin.name)}.")
    for backend in plugin.backends:
        print(f"Select it with: hermes config set terminal.backend {printable(backend)}")


def disable(ctx: typer.Context, name: Name) -> None:
    """Keep a plugin from loading. Runs none of its code."""
    scope = resolve(ctx.obj)
    plugin = discover(scope).plugin(name, load=False)
    _add(scope, "plugins.disabled", plugin.name)
    if not scope.leaf("plugins.enabled").pinned:
        _remove(scope, "plugins.enabled", {plugin.name, plugin.manifest.name})
    print(f"Disabled {printable(plugin.name)}.")
    if (selected := scope.get("terminal.backend")) in (*plugin.backends, plugin.name):
        warn(f"terminal.backend is still {selected}, so commands fail until you select another backend.")


def _add(scope: Scope, key: str, name: str) -> None:
    if name not in scope.get(key, ()):
        update_list(scope, key, add=[name])


def _remove(scope: Scope, key: str, names: set[str]) -> None:
    if listed := sorted(names.intersection(scope.get(key, ()))):
        update_list(scope, key, remove=listed)


def _detail(plugin: PluginInfo) -> str:
    if plugin.error:
        return " ".join(plugin.error.split())
    if plugin.status == "not enabled":
        return f"Run `hermes plugins enable {plugin.name}`."
    return (
        "Not a terminal backend."
        if plugin.status == "ignored"
        else " ".join(plugin.manifest.description.split())
    )


def _settings(plugin: PluginInfo) -> list[str]:
    lines = []
    for key, spec in plugin.manifest.config_schema.items():
        facts = [
            spec.type,
            "required" * spec.required,
            f"one of {' | '.join(map(str, spec.choices))}" * bool(spec.choices),
            f"default {spec.default!r}" * (spec.default is not None and spec.type != "secret"),
        ]
        name = spec.env if spec.type == "secret" else f"plugins.entries.{plugin.name}.settings.{key}"
        lines.append(f"{name} ({', '.join(filter(None, facts))}) {spec.description or spec.label}".rstrip())
    return lines
