"""Checks a mapping of values against the settings' types, and builds its tree."""

from collections.abc import Mapping
from typing import Any

from hermes_core.config.keys import (
    AGENT_KEYS,
    COMMAND_PATTERNS,
    SECTIONS,
    KeyPath,
    WrongEntry,
    kind_of,
    split_key,
)
from hermes_core.config.problems import Level, Problem
from hermes_core.config.secrets import masked
from hermes_core.config.spelling import intended_key
from hermes_core.config.tree import Leaf, Origin, Tree, nest
from hermes_core.config.typography import mangled_rules
from hermes_core.config.variables import expand, referenced_names
from hermes_sdk import ConfigError
from hermes_sdk._kinds import MAPPING, VARIABLE_NAME, Kind, natural
from hermes_sdk._text import MAX_CHARACTERS, MAX_DEPTH

OVERLAY = "launch overlay"
_ENOUGH_PROBLEMS = 200  # looking for the intended key is slow, and nobody reads more


def checked(path: KeyPath, value: Any, kind: Kind, origin: Origin, written: Any = None) -> Any:
    """The value as its type reads it. An error quotes what was `written`, never what a reference held."""
    try:
        return kind.read(value)
    except ValueError as error:
        key = ".".join(path)
        quoted = value if written is None else written
        if isinstance(error, WrongEntry) and str(error.args[0]) in str(quoted):
            quoted = error.args[0]
        shown = repr(masked(key, natural(quoted)))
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


def _graft(tree: Tree, name: str, child: Tree | Leaf) -> None:
    """Merges in place. Dotted keys add to one branch again and again, and copying it would be quadratic."""
    if isinstance(branch := tree.get(name), dict) and isinstance(child, dict):
        for key, grandchild in child.items():
            _graft(branch, key, grandchild)
    else:
        tree[name] = child


class TreeBuilder:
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
        self.characters = 0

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
            if child:
                _graft(tree, name, child)
        return tree

    def is_dotted(self, parent: KeyPath, first: str) -> bool:
        """`terminal.backend: x` means what it says. Elsewhere in a file, a dot is part of a name."""
        if self.given:
            return True
        return kind_of((*parent, first)) is not None and parent != ("plugins", "entries")

    def child(self, path: KeyPath, written: Any) -> Tree | Leaf | None:
        ours = path[0] in SECTIONS or len(path) == 1
        kind = kind_of(path) if ours else None
        if len(path) == (2 if path[0] in SECTIONS else 1):
            self.check_spelling(path, known=kind is not None)
        if len(path) > MAX_DEPTH:
            raise ConfigError(f"{self.origin(path)}: the nesting exceeds the limit of {MAX_DEPTH} levels.")
        if kind in (None, MAPPING) and isinstance(written, Mapping):
            return self.branch(path, written)
        origin = self.origin(path)
        if path[:-1] == ("terminal", "docker_env") and not VARIABLE_NAME.fullmatch(path[-1]):
            raise ConfigError(
                f"{origin}: {path[-1].partition('=')[0]!r} in terminal.docker_env is not a variable's name.",
                hint="Write each entry as NAME: value.",
            )
        try:
            value = self.expanded(path, written, must_exist=kind is not None)
        except ConfigError as error:
            raise ConfigError(f"{origin}: {'.'.join(path)} {error.message}.", hint=error.hint) from error
        if kind is not None:
            value = checked(path, value, kind, origin, written)
            if path in COMMAND_PATTERNS:
                self.problems += mangled_rules(path, value, origin)[:_ENOUGH_PROBLEMS]
            if kind.merges:  # it came as JSON text, whose references are now expanded
                inner = TreeBuilder(origin, {}, None, self.given)
                tree = inner.branch(path, value)
                self.problems += inner.problems
                return tree
        return None if value is None else Leaf(value, origin, origin.managed)

    def expanded(self, path: KeyPath, written: Any, *, must_exist: bool) -> Any:
        if self.references is None or path in COMMAND_PATTERNS or "${" not in (text := str(written)):
            return written
        names = referenced_names(text)
        self.used |= dict.fromkeys(names)
        self.characters += sum(len(self.references.get(name, "")) for name in names)
        if self.characters > MAX_CHARACTERS:
            raise ConfigError(
                f"expands beyond the limit of {MAX_CHARACTERS:,} characters", hint="Shorten it."
            )
        value = expand(written, self.references, must_exist=must_exist)
        if path == ("terminal", "backend") and not str(value).strip():  # it would mean the host
            raise ConfigError(f"refers to {written}, which is empty", hint="Set it to a backend's name.")
        return value

    def check_spelling(self, path: KeyPath, *, known: bool) -> None:
        if len(self.problems) >= _ENOUGH_PROBLEMS:
            return
        key, origin = ".".join(path), self.origin(path)
        level: Level
        if meant := intended_key(path):
            level = "fatal" if self.given or origin.managed else "warning"
            hint = f"Did you mean {meant}?"
        elif len(path) == 2 and not known and key not in AGENT_KEYS:
            level, hint = "warning" if self.given else "note", "`hermes config` lists the settings."
        else:
            return
        unless = " unless a plugin reads it" if origin.layer == OVERLAY and not meant else ""
        message = f"{origin}: {key} is not a setting, so it has no effect{unless}."
        self.problems.append(Problem(level, message, hint, unknown=path))
