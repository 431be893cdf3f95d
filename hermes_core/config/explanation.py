"""What each layer says about a key."""

from typing import Any, NamedTuple

from hermes_core.config.keys import DENY_LISTS, split_key
from hermes_core.config.scope import Scope
from hermes_core.config.secrets import MASK, masked
from hermes_core.config.spelling import closest
from hermes_core.config.tree import Leaf, Origin, find, leaves, plain
from hermes_core.config.variables import Variable
from hermes_sdk import ConfigError


class Say(NamedTuple):
    layer: str
    place: str = ""
    sets: bool = False
    value: Any = None
    """With secrets masked."""
    wins: bool = False


def require_known(scope: Scope, key: str) -> None:
    if find(scope.tree, split_key(key)) is None:
        keys = [".".join(path) for path, _ in leaves(scope.tree)]
        meant = closest(key, keys) or closest(f"terminal.{key}", keys, cutoff=0.92)
        hint = f"Did you mean {meant}?" if meant else "`hermes config` lists the settings."
        raise ConfigError(f"{key} is not set.", hint=hint)


def explanation(scope: Scope, key: str, *, variable: bool = False) -> dict[str, list[Say]]:
    """For each leaf at or below the key, every layer, the highest first."""
    if variable:
        return {key: _about_variable(scope, key)}
    require_known(scope, key)
    path = split_key(key)
    paths = [path for path, _ in leaves(find(scope.tree, path), path)] or [path]
    return {".".join(path): _about_setting(scope, path) for path in paths}


def _about_setting(scope: Scope, path: tuple[str, ...]) -> list[Say]:
    key, secrets = ".".join(path), scope.secret_values()
    winner = scope.leaf(key)
    says = []
    for layer in reversed(scope.layers):
        leaf = find(layer.tree, path)
        if layer.name == winner.origin.layer and not isinstance(leaf, Leaf):  # a plugin's default, say
            leaf = winner
        if not isinstance(leaf, Leaf):
            says.append(Say(layer.name, str(layer.path or "")))
            continue
        wins = leaf.origin == winner.origin
        if key in DENY_LISTS and winner.pinned and leaf.value:  # the two lists add up
            wins = set(leaf.value) <= set(winner.value)
        value = plain(winner if wins and key not in DENY_LISTS else leaf)
        says.append(Say(layer.name, leaf.origin.place, True, masked(key, value, secrets), wins))
    return says


def _about_variable(scope: Scope, name: str) -> list[Say]:
    inherited = scope.launch.environ.get(name)
    found = {
        "managed .env": scope.managed.env.variables.get(name),
        "profile .env": scope.profile_env.variables.get(name),
        "environment": None if inherited is None else Variable(inherited, "shell"),
        "project .env (only if declared or passed through)": scope.project_variables.get(name),
    }
    winner = scope.variable(name, from_project=[name])
    return [
        Say(layer, Origin(layer, said.path, said.line).place, True, MASK, said == winner)
        if said
        else Say(layer)
        for layer, said in found.items()
    ]
