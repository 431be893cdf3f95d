"""Settings as a tree, in which each leaf knows where it came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hermes_core.config.keys import KeyPath
from hermes_sdk._kinds import natural


@dataclass(frozen=True, slots=True)
class Origin:
    layer: str
    path: Path | None = None
    line: int | None = None
    variable: str | None = None

    @property
    def managed(self) -> bool:
        return self.layer.startswith("managed")

    @property
    def place(self) -> str:
        """The file and line, or the variable; empty for a layer that has neither."""
        file = f"{self.path}, line {self.line}" if self.line else str(self.path or "")
        return " in ".join(filter(None, (self.variable, file)))

    def __str__(self) -> str:
        if self.path is None:
            return f"{self.variable} in the environment" if self.variable else self.layer
        return f"{self.place} (managed)" if self.managed else self.place


class Leaf(NamedTuple):
    value: Any
    origin: Origin
    pinned: bool = False


Tree = dict[str, "Tree | Leaf"]
"""Never changed once built, so layers and scopes share their branches."""


def merge(lower: Tree, higher: Tree) -> Tree:
    merged = dict(lower)
    for key, new in higher.items():
        old = merged.get(key)
        merged[key] = merge(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
    return merged


def nest(path: KeyPath, value: Any) -> Any:
    for key in reversed(path):
        value = {key: value}
    return value


def find(tree: Tree, path: KeyPath) -> Tree | Leaf | None:
    found: Tree | Leaf | None = tree
    while path and isinstance(found, dict):
        # A name may hold dots itself, as in `models.gpt-4.1.limit`.
        size = next((n for n in range(1, len(path) + 1) if ".".join(path[:n]) in found), 1)
        found, path = found.get(".".join(path[:size])), path[size:]
    return None if path else found


def leaves(branch: Tree | Leaf | None, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Leaf]]:
    if isinstance(branch, Leaf):
        yield path, branch
    elif branch:
        for key, child in branch.items():
            yield from leaves(child, (*path, key))


def plain(branch: Tree | Leaf) -> Any:
    """The values alone, as a copy that the caller may change."""
    if isinstance(branch, Leaf):
        return natural(branch.value)
    return {key: plain(child) for key, child in branch.items()}
