"""Changes the profile's files. Everything is checked first, against the pins and the types.

Each function returns whether a file changed. The lock and the editor are imported on use, since most starts
only read.
"""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from hermes_core.config.dotenv_file import require_within_limits, statements, with_variable
from hermes_core.config.keys import DENY_LISTS, SECTIONS, SETTINGS, VARIABLE_KEYS, KeyPath, kind_of, split_key
from hermes_core.config.layers import Layer, given_layer, variable_layer
from hermes_core.config.locations import CONFIG_FILE, ENV_FILE, LOCATION_VARIABLES
from hermes_core.config.plugin_settings import Schema, check_setting
from hermes_core.config.problems import PinnedError
from hermes_core.config.scope import Scope
from hermes_core.config.sources import values_of
from hermes_core.config.tree import Leaf, Origin, find, leaves, plain
from hermes_core.config.variables import Variable, expand
from hermes_sdk import ConfigError
from hermes_sdk._kinds import VARIABLE_NAME, structured
from hermes_sdk._text import Bare

Claims = Callable[[KeyPath], object]
"""Says whether a key that is no setting of ours belongs to a plugin."""

_NEW_VALUE = "Not saved"
_KEY = re.compile(r"[\w/@-]+(\.[\w/@-]+){0,15}")


def set_value(
    scope: Scope,
    key: str,
    value: Any,
    *,
    schemas: Mapping[str, Schema] | None = None,
    claims: Claims | None = None,
) -> bool:
    """`schemas` maps a plugin's name to its `config_schema`."""
    return save(scope, {key: value}, {}, schemas=schemas, claims=claims)


def unset_value(scope: Scope, key: str) -> bool:
    return save(scope, {key: None}, {})


def set_variable(scope: Scope, name: str, value: str) -> bool:
    return save(scope, {}, {name: value})


def unset_variable(scope: Scope, name: str) -> bool:
    return save(scope, {}, {name: None})


def save(
    scope: Scope,
    values: Mapping[str, Any],
    variables: Mapping[str, str | None],
    *,
    schemas: Mapping[str, Schema] | None = None,
    claims: Claims | None = None,
) -> bool:
    """Writes settings to config.yaml and variables to .env, all or none. None removes one."""
    from hermes_core.config.atomic import rewrite
    from hermes_core.config.yaml_editor import with_value

    for name, value in variables.items():
        _check_variable(scope, name, value)
    typed = {
        split_key(key): _to_store(scope, key, value, schemas or {}, claims) for key, value in values.items()
    }
    config, env = scope.home / CONFIG_FILE, scope.home / ENV_FILE

    def edit_config(text: str) -> str:
        for path, value in typed.items():
            text = with_value(text, path, value, config)
        return text

    edits: dict[Path, Callable[[str], str]] = {}
    if variables:  # first, so that a crash between the two cannot select a backend without its credentials
        edits[env] = lambda text: _with_variables(text, variables, env)
    if values:
        edits[config] = edit_config
    return rewrite(edits)


def update_list(scope: Scope, key: str, *, add: Collection[str] = (), remove: Collection[str] = ()) -> bool:
    """Changes a list as the file holds it at that moment, so that two writers both get their way."""
    from hermes_core.config.atomic import rewrite
    from hermes_core.config.yaml_editor import value_at, with_value
    from hermes_sdk._yaml import parse

    _require_unpinned(scope, key, "set")
    path, config = split_key(key), scope.home / CONFIG_FILE

    def edit(text: str) -> str:
        old = _to_store(scope, key, value_at(parse(text, config).plain(), path), {}) or []
        new = [item for item in old if item not in remove]
        new += [item for item in dict.fromkeys(add) if item not in new]
        return text if new == old else with_value(text, path, _to_store(scope, key, new, {}), config)

    return rewrite({config: edit})


def _require_unpinned(scope: Scope, key: str, verb: str, shown: str | None = None) -> None:
    path = split_key(key)
    above = [leaf for size in range(len(path)) if isinstance(leaf := find(scope.pins, path[:size]), Leaf)]
    if pins := above + [leaf for _, leaf in leaves(find(scope.pins, path))]:
        hint = f"Rules that you write into {scope.home / CONFIG_FILE} are added to the administrator's."
        raise PinnedError.about(shown or key, pins[0].origin.path, verb=verb, hint=hint * (key in DENY_LISTS))


def _to_store(
    scope: Scope, key: str, value: Any, schemas: Mapping[str, Schema], claims: Claims | None = None
) -> Any:
    """The value as it should stand in the file: typed, but with its references still references."""
    if not _KEY.fullmatch(key):
        raise ConfigError(
            f"{key!r} is not a key.",
            hint="Join names with dots, as in terminal.timeout. Set a list as a whole: '[a, b]'",
        )
    _require_unpinned(scope, key, "unset" if value is None else "set")
    if value is None:
        return None
    path = split_key(key)
    if key in SECTIONS or (path[:2] == ("plugins", "entries") and len(path) < 5):
        raise ConfigError(f"{key} is a section.", hint="Set its keys one by one.")
    kind = kind_of(path)
    if kind is None or kind.merges or isinstance(getattr(SETTINGS.get(key), "default", None), list):
        value = _parsed(value)

    layer = given_layer(_NEW_VALUE, {key: value}, values_of(scope.variables))
    _require_acceptable(scope, layer, claims)
    found = find(layer.tree, path)
    if found is None and kind and not kind.merges:
        raise ConfigError(f"{key} cannot be empty.", hint=f"To remove it: hermes config unset {key}")
    if path[:2] == ("plugins", "entries") and path[3] == "settings" and len(path) == 5 and path[2] in schemas:
        expanded = expand(value, values_of(scope.variables), must_exist=False)
        typed = check_setting(path, expanded, schemas[path[2]], Origin(_NEW_VALUE))
    else:
        typed = value if kind is None else {} if found is None else plain(found)
    if "${" not in str(value):
        return typed
    return [value] if isinstance(typed, list) and isinstance(value, str) else value


def _parsed(value: Any) -> Any:
    """A list or a mapping, where that is what the command line's text spells."""
    try:
        return structured(value) if isinstance(value, Bare) else value
    except ValueError:
        return value


def _require_acceptable(scope: Scope, layer: Layer, claims: Claims | None = None) -> None:
    for problem in layer.problems:
        if not (problem.unknown and claims and claims(problem.unknown)):
            raise problem.as_error()
    if isinstance(backend := find(layer.tree, ("terminal", "backend")), Leaf):
        scope.require_allowed(backend.value)


def _check_variable(scope: Scope, name: str, value: str | None) -> None:
    verb = "unset" if value is None else "set"
    if not VARIABLE_NAME.fullmatch(name):
        raise ConfigError(f"{name!r} is not a variable's name.", hint="Use letters, digits and underscores.")
    if pinned := scope.managed.env.variables.get(name):
        raise PinnedError.about(name, pinned.path, verb=verb)
    if value is None:
        return
    if name in VARIABLE_KEYS:
        _require_unpinned(scope, VARIABLE_KEYS[name], verb, shown=name)
    if name in LOCATION_VARIABLES:
        raise ConfigError(f"{name} has no effect in a .env file.", hint="Export it before starting hermes.")
    if "\0" in value:
        raise ConfigError(f"The value of {name} holds a NUL character.", hint="No variable can hold one.")
    layer = variable_layer(_NEW_VALUE, {name: Variable(value, "profile")}, values_of(scope.variables))
    _require_acceptable(scope, layer)


def _with_variables(text: str, variables: Mapping[str, str | None], path: Path) -> str:
    def read(text: str) -> dict[str, str]:
        return {
            found.name: found.value for found in statements(text) if found.name and found.value is not None
        }

    require_within_limits(text, path)
    expected = {name: value for name, value in {**read(text), **variables}.items() if value is not None}
    for name, value in variables.items():
        text = with_variable(text, name, value)
    require_within_limits(text, path)
    if read(text) != expected:
        raise ConfigError(
            f"{', '.join(variables)} cannot be written to {path} so that it reads back the same.",
            hint="Look for a quote that is not closed in that file.",
        )
    return text
