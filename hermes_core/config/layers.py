"""Turns one source of settings into a layer: a tree of checked values, and what was wrong."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hermes_core.config.keys import (
    AGENT_KEYS,
    COMMAND_PATTERNS,
    SECTIONS,
    SETTINGS,
    VARIABLE_KEYS,
    KeyPath,
    kind_of,
    split_key,
)
from hermes_core.config.kinds import MAPPING, VARIABLE_NAME, Kind, natural
from hermes_core.config.problems import Level, Problem
from hermes_core.config.secrets import masked
from hermes_core.config.spelling import intended_key, intended_variable
from hermes_core.config.tree import Leaf, Origin, Tree, merge, nest
from hermes_core.config.variables import Variable, expand, referenced_names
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
    builder = _Builder(Origin(name), {}, references, given=True)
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
            builder = _Builder(origin, {}, references)
            tree = merge(tree, builder.branch((), {key: found.value}))
            problems += builder.problems
        elif meant := intended_variable(variable):
            message = f"{origin} is not a setting, so it has no effect."
            problems.append(
                Problem("error" if origin.managed else "warning", message, f"Did you mean {meant}?")
            )
    return Layer(name, tree, tuple(problems))


def yaml_layer(name: str, text: str, path: Path, references: Mapping[str, str]) -> Layer:
    used = tuple((key, references[key]) for key in referenced_names(text) if key in references)
    return _yaml_layer(name, text, path, used)


@lru_cache(maxsize=64)
def _yaml_layer(name: str, text: str, path: Path, references: tuple[tuple[str, str], ...]) -> Layer:
    if not text:
        return Layer(name, {}, path=path)
    from hermes_core.config.yaml_reader import key_lines, parse

    try:
        root = parse(text, path)
    except ConfigError as error:
        return Layer(name, {}, (Problem.of(error),), path)
    lines = {".".join(key): line for key, line in key_lines(root)}
    builder = _Builder(Origin(name, path), lines, dict(references))
    tree = builder.branch((), root.plain() or {})
    return Layer(name, tree, tuple(builder.problems), path, tuple(builder.used))


def checked(path: KeyPath, value: Any, kind: Kind, origin: Origin, written: Any = None) -> Any:
    """The value as its type reads it. An error quotes what was `written`, never what a reference held."""
    try:
        return kind.read(value)
    except ValueError as error:
        key = ".".join(path)
        shown = repr(masked(key, natural(value if written is None else written)))
        raise ConfigError(
            f"{origin}: {key} must be {kind.allowed}, not {shown[:80]}{'...' * (len(shown) > 80)}.",
            hint=_remedy(key, kind, origin),
        ) from error


def _remedy(key: str, kind: Kind, origin: Origin) -> str:
    if origin.managed:
        return "Ask your administrator to correct it."
    if origin.variable:
        return f"Correct or remove {origin.variable}."
    return f"Correct that line, or run: hermes config unset {key}" if origin.path else ""


class _Builder:
    """A wrong value is left out and recorded, so that it costs no other value."""

    def __init__(
        self,
        origin: Origin,
        lines: Mapping[str, int],
        references: Mapping[str, str] | None,
        given: bool = False,
    ) -> None:
        self.source = origin
        self.lines = lines
        self.references = references
        self.given = given
        self.problems: list[Problem] = []
        self.used: dict[str, None] = {}

    def origin(self, path: KeyPath) -> Origin:
        if not self.lines or not path:
            return self.source
        line = self.lines.get(".".join(path))
        return Origin(self.source.layer, self.source.path, line) if line else self.origin(path[:-1])

    def branch(self, parent: KeyPath, values: Mapping[Any, Any]) -> Tree:
        tree: Tree = {}
        for key, value in values.items():
            name, dot, rest = str(key).partition(".")
            if dot and self.is_dotted(parent, name):
                value = {rest: value} if kind_of((*parent, name)) else nest(split_key(rest), value)
            else:
                name = str(key)
            try:
                child = None if value is None else self.child((*parent, name), value)
            except ConfigError as error:
                self.problems.append(Problem.of(error, (*parent, name)))
                continue
            if child and name in tree:
                tree = merge(tree, {name: child})
            elif child:
                tree[name] = child
        return tree

    def is_dotted(self, parent: KeyPath, first: str) -> bool:
        """`terminal.backend: x` means what it says. Elsewhere in a file, a dot is part of a name."""
        if self.given:
            return True
        return kind_of((*parent, first)) is not None and parent != ("plugins", "entries")

    def child(self, path: KeyPath, written: Any) -> Tree | Leaf | None:
        ours = path[0] in SECTIONS or len(path) == 1
        kind = kind_of(path) if ours else None
        if kind is None and len(path) <= 2 and ours:
            self.unknown(path)
        if kind in (None, MAPPING) and isinstance(written, Mapping):
            return self.branch(path, written)
        origin = self.origin(path)
        if path[:-1] == ("terminal", "docker_env") and not VARIABLE_NAME.fullmatch(path[-1]):
            raise ConfigError(
                f"{origin}: {path[-1].partition('=')[0]!r} in terminal.docker_env is not a variable's name.",
                hint="Write each entry as NAME: value.",
            )
        value = written
        if self.references is not None and path not in COMMAND_PATTERNS:
            self.used |= dict.fromkeys(referenced_names(str(written)))
            try:
                value = expand(written, self.references, must_exist=kind is not None)
            except ConfigError as error:
                raise ConfigError(f"{origin}: {'.'.join(path)} {error.message}.", hint=error.hint) from error
        if kind is not None:
            value = checked(path, value, kind, origin, written)
            if kind.merges:  # it came as JSON text, whose references are now expanded
                inner = _Builder(origin, {}, None, self.given)
                tree = inner.branch(path, value)
                self.problems += inner.problems
                return tree
        return None if value is None else Leaf(value, origin, origin.managed)

    def unknown(self, path: KeyPath) -> None:
        key, origin = ".".join(path), self.origin(path)
        level: Level
        if meant := intended_key(path):
            level = "fatal" if self.given else "error" if origin.managed else "warning"
            hint = f"Did you mean {meant}?"
        elif len(path) == 2 and key not in AGENT_KEYS:
            level, hint = "warning" if self.given else "note", "`hermes config` lists the settings."
        else:
            return
        message = f"{origin}: {key} is not a setting, so it has no effect."
        self.problems.append(Problem(level, message, hint))
