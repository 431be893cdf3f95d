"""Turns one source of settings into a layer: a tree of checked values, and what was wrong."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hermes_core.config.checking import TreeBuilder
from hermes_core.config.keys import (
    SETTINGS,
    VARIABLE_KEYS,
    split_key,
)
from hermes_core.config.problems import Problem
from hermes_core.config.spelling import intended_variable
from hermes_core.config.tree import Leaf, Origin, Tree, merge, nest
from hermes_core.config.variables import Variable, referenced_names
from hermes_sdk import ConfigError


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
