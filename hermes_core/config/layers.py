"""Turns one source of settings into a layer: a tree of checked values, and what was wrong."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hermes_core.config.checking import TreeBuilder
from hermes_core.config.keys import (
    DENY_LISTS,
    SETTINGS,
    VARIABLE_KEYS,
    KeyPath,
    is_ours,
    may_be_a_plugins,
    split_key,
)
from hermes_core.config.problems import PinnedError, Problem
from hermes_core.config.spelling import intended_variable
from hermes_core.config.tree import Leaf, Origin, Tree, find, leaves, merge, nest, plain
from hermes_core.config.variables import Variable, referenced_names
from hermes_sdk import ConfigError
from hermes_sdk._text import MAX_DEPTH

EXPLICIT = "settings="


class Layer(NamedTuple):
    name: str
    tree: Tree
    problems: tuple[Problem, ...] = ()
    path: Path | None = None
    references: tuple[str, ...] = ()
    """The variables that its values refer to."""


@lru_cache(maxsize=1)
def default_layer() -> Layer:
    origin = Origin("default")
    tree: Tree = {}
    for key, setting in SETTINGS.items():
        tree = merge(tree, nest(split_key(key), {} if setting.kind.merges else Leaf(setting.default, origin)))
    return Layer(origin.layer, tree)


def given_layer(name: str, values: Mapping[str, Any], references: Mapping[str, str] | None = None) -> Layer:
    """Values from the command line or from Python. No other program shares them, so a slip is an error."""
    builder = TreeBuilder(Origin(name), {}, references, given=True)
    return Layer(name, builder.branch((), values), tuple(builder.problems))


def explicit_layer(values: Mapping[str, Any]) -> Layer:
    """Each of these takes effect, or is an error. The session judges those that may be a plugin's."""
    layer = given_layer(EXPLICIT, values)
    paths = [path for path, _ in leaves(layer.tree)]
    problems = [
        *(problem for problem in layer.problems if problem.is_error or not problem.unknown),
        *(not_a_setting(path) for path in paths if not (is_ours(path) or may_be_a_plugins(path))),
        *(_idle(f"{key} has no value") for key in _keys_without_value(values)),
    ]
    return layer._replace(problems=tuple(problems))


def not_a_setting(path: KeyPath) -> Problem:
    return _idle(f"{'.'.join(path)} is not a setting")


def _idle(what: str) -> Problem:
    hint = "Correct it, or leave it out. `hermes config` lists the settings."
    return Problem("fatal", f"{EXPLICIT}: {what}.", hint)


def overruled(layer: Layer, tree: Tree) -> Iterator[tuple[KeyPath, Leaf]]:
    """The keys for which another layer's different value is in force, each with the winner."""
    for path, leaf in leaves(layer.tree):
        branch = next(filter(None, (find(tree, path[:size]) for size in range(len(path), 0, -1))))
        _, winner = next(leaves(branch))
        added_up = ".".join(path) in DENY_LISTS and set(leaf.value) <= set(winner.value)
        if plain(branch) != plain(leaf) and not added_up:
            yield path, winner


def refusal(layer: Layer, path: KeyPath, winner: Leaf) -> ConfigError:
    """For an explicit choice that a pin, or another choice, contradicts."""
    if not winner.pinned:
        message = f"{layer.name} and {winner.origin} contradict each other about {'.'.join(path)}."
        return ConfigError(message, hint="Leave out one of them.")
    hint = f"Leave it out of {EXPLICIT}." if layer.name == EXPLICIT else f"Leave out {layer.name}."
    if path == ("terminal", "backend"):
        hint = f"The backend is {winner.value}. {hint}"
    return PinnedError.about(".".join(path), winner.origin.path, hint=hint)


def _keys_without_value(values: Mapping[str, Any], depth: int = 0) -> Iterator[str]:
    for key, value in values.items():
        if value is None:
            yield str(key)
        elif isinstance(value, Mapping) and depth < MAX_DEPTH:
            yield from (f"{key}.{below}" for below in _keys_without_value(value, depth + 1))


def variable_layer(
    name: str, variables: Mapping[str, Variable], references: Mapping[str, str] | None
) -> Layer:
    """The settings among the variables. An empty variable sets nothing."""
    tree: Tree = {}
    problems = []
    for variable, found in variables.items():
        if not variable.upper().startswith("TERMINAL_") or not found.value.strip():
            continue
        origin = Origin(name, found.path, found.line, variable)
        if key := VARIABLE_KEYS.get(variable):
            builder = TreeBuilder(origin, {}, references)
            tree = merge(tree, builder.branch((), {key: found.value}))
            problems += builder.problems
        elif meant := intended_variable(variable):
            message = f"{origin} is not a setting, so it has no effect."
            problems.append(
                Problem("fatal" if origin.managed else "warning", message, f"Did you mean {meant}?")
            )
    return Layer(name, tree, tuple(problems))


def yaml_layer(name: str, text: str, path: Path, references: Mapping[str, str]) -> Layer:
    used = tuple((key, references[key]) for key in sorted(set(referenced_names(text))) if key in references)
    return _yaml_layer(name, text, path, used)


@lru_cache(maxsize=64)
def _yaml_layer(name: str, text: str, path: Path, references: tuple[tuple[str, str], ...]) -> Layer:
    if not text:
        return Layer(name, {}, path=path)
    from hermes_sdk._yaml import key_lines, parse  # an absent file needs no PyYAML

    try:
        root = parse(text, path)
    except ConfigError as error:
        return Layer(name, {}, (Problem.of(error),), path)
    lines = {".".join(key): line for key, line in key_lines(root)}
    builder = TreeBuilder(Origin(name, path), lines, dict(references))
    tree = builder.branch((), root.plain() or {})
    return Layer(name, tree, tuple(builder.problems), path, tuple(builder.used))
