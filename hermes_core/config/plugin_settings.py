"""Checks `plugins.entries.NAME.settings` against the plugin's `config_schema`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hermes_core.config.checking import checked
from hermes_core.config.keys import KeyPath
from hermes_core.config.problems import Problem
from hermes_core.config.spelling import closest
from hermes_core.config.tree import Leaf, Origin, Tree, find, leaves, merge, plain
from hermes_sdk import ConfigError
from hermes_sdk._kinds import declared, natural

if TYPE_CHECKING:  # `hermes config get` needs no manifest
    from hermes_sdk.manifest import SettingSpec

Schema = Mapping[str, "SettingSpec"]
"""A plugin's `config_schema`."""


def settings_path(plugin: str) -> KeyPath:
    return ("plugins", "entries", plugin, "settings")


def plugin_tree(tree: Tree, plugin: str, schema: Schema) -> tuple[Tree, list[Problem]]:
    """The plugin's settings with their defaults, and what is wrong with them."""
    given: Tree = {}
    for section in ("config", "settings"):  # Hermes Agent's older name first, so that the newer one wins
        if isinstance(found := find(tree, ("plugins", "entries", plugin, section)), dict):
            given = merge(given, found)
    settings, problems = {}, []
    for name in dict.fromkeys([*schema, *given]):
        path = (*settings_path(plugin), name)
        try:
            setting = _setting(path, given.get(name), schema)
        except ConfigError as error:
            problems.append(Problem.of(error, path))
        else:
            if setting is not None:
                settings[name] = setting
    return settings, problems


def check_setting(path: KeyPath, value: Any, schema: Schema, origin: Origin) -> Any:
    """The value of one of a plugin's keys, typed. A key that the schema does not know passes as it is."""
    key, spec = ".".join(path), schema.get(path[-1])
    if spec is None:
        if meant := closest(path[-1], schema):
            hint = f"Did you mean {'.'.join((*path[:-1], meant))}?"
            raise ConfigError(f"{origin}: {key} is not a setting of that plugin.", hint=hint)
        return natural(value)
    if spec.type == "secret":
        raise ConfigError(
            f"{origin}: {key} is a secret, which does not belong in config.yaml.",
            hint=f"Keep it in .env: hermes config set {spec.env or path[-1].upper()} VALUE",
        )
    return natural(checked(path, value, declared(spec.type, spec.choices, spec.default), origin))


def _setting(path: KeyPath, given: Tree | Leaf | None, schema: Schema) -> Tree | Leaf | None:
    spec = schema.get(path[-1])
    if isinstance(given, Leaf):
        return given._replace(value=check_setting(path, given.value, schema, given.origin))
    if given:
        check_setting(path, plain(given), schema, next(leaves(given))[1].origin)
        defaults = spec.default if spec and isinstance(spec.default, Mapping) else {}
        return merge({name: Leaf(value, Origin("default")) for name, value in defaults.items()}, given)
    if spec is None or spec.type == "secret":
        return None
    if spec.required and spec.default is None:
        key = ".".join(path)
        raise ConfigError(f"{key} is required.", hint=f"Set it with: hermes config set {key} VALUE")
    return Leaf(spec.default, Origin("default"))
