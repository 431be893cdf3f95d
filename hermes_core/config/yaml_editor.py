"""Changes one key in the text of a YAML file.

A load-and-dump round trip would re-indent and re-wrap other lines. So the text is cut and joined at the
parser's positions, and the result is read again to prove that nothing else changed.
"""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from hermes_core.config.keys import KeyPath
from hermes_core.config.textfile import newline_of
from hermes_core.config.tree import nest
from hermes_sdk import ConfigError
from hermes_sdk._kinds import natural
from hermes_sdk._text import Bare
from hermes_sdk._yaml import Node, parse

# Text that every version of YAML reads as text, in a block and between brackets alike.
_SAFE = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z_/][\w./@-]*(:[\w./@-]+)*", re.I | re.A)
_PROPERTIES = re.compile(r"(?:[&!]\S+[ \t]*)*")


def with_value(text: str, path: KeyPath, value: Any, source: object) -> str:
    """The text with one key set, or removed for None."""
    root = parse(text, source)
    before = root.plain() or {}
    path = _as_written(before, path)
    expected = _comparable(_assigned(before, path, value))
    if expected == _comparable(before) and (value is not None or value_at(before, path) is None):
        return text
    edited = _Editor(text).edit(root, path, value)
    refusal = ConfigError(
        f"{'.'.join(path)} cannot be changed in {source} without changing other keys.",
        hint="It may be shared through a YAML anchor. Edit the file by hand.",
    )
    try:
        after = parse(edited, source).plain() or {}
    except ConfigError as error:
        raise refusal from error
    if _comparable(after) == expected:
        return edited
    if text[-1:] not in "\r\n":  # a `|` scalar on the last line takes in any line break that follows
        return with_value(text + newline_of(text), path, value, source)
    raise refusal


def value_at(data: Any, path: KeyPath) -> Any:
    for key in _as_written(data, path):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def render(value: Any) -> str:
    """One line of YAML."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{render(str(key))}: {render(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(render, value)) + "]"
    if isinstance(value, Bare) and not isinstance(natural(value), str):
        return value
    if isinstance(value, float):
        return repr(value) if "e" not in repr(value) else f"{value:.17f}"
    if isinstance(value, int | None):
        return json.dumps(value)
    if not isinstance(value, str | os.PathLike):
        raise ConfigError(
            f"A {type(value).__name__} cannot be stored in config.yaml.", hint="Give it as text."
        )
    if _SAFE.fullmatch(text := str(value)):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def _as_written(data: Any, path: KeyPath) -> KeyPath:
    """The path, with its parts joined where the file has a key with dots in it."""
    if not path or not isinstance(data, dict):
        return path
    size = next((n for n in range(len(path), 1, -1) if ".".join(path[:n]) in data), 1)
    key = ".".join(path[:size])
    return (key, *_as_written(data.get(key), path[size:]))


def _assigned(data: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    if not isinstance(data, dict):
        return data if value is None else nest(path, value)
    return {**data, path[0]: _assigned(data.get(path[0]), path[1:], value)}


def _comparable(value: Any) -> Any:
    """Without what sets nothing, and with each scalar in one spelling."""
    if isinstance(value, Mapping):
        items = {str(key): _comparable(item) for key, item in value.items()}
        return {key: item for key, item in items.items() if item is not None} or None
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    return None if value is None else str(value) if isinstance(value, str) else render(value)


class _Editor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = newline_of(text)

    def edit(self, mapping: Node, path: KeyPath, value: Any) -> str:
        name, rest = path[0], path[1:]
        key, node = (mapping.value or {}).get(name, (None, None))
        if key is None:
            return self.insert(mapping, path, value)
        changed = _assigned(node.plain(), rest, value)
        if not mapping.start <= key.start < mapping.end:  # inherited through `<<`, so override it here
            return self.insert(mapping, (name,), changed)
        if value is None and (not rest or self.holds_only(node, rest, key)):
            return self.remove(mapping, key, node)
        if rest and isinstance(node.value, dict) and node.style != "alias":
            return self.edit(node, rest, value)
        if rest and node.start == node.end and mapping.style == "block":  # a heading with nothing below it
            return self.add_lines(node.end, self.column(key.start) + 2, self.lines(rest, value))
        if rest and isinstance(node.value, dict):
            override = render({rest[0]: changed[rest[0]]})[1:]
            return self.splice(node.start, node.end, f"{{<<: {self.text[node.start : node.end]}, {override}")
        if node.style == "block" and isinstance(node.value, list) and isinstance(changed, list) and changed:
            return self.edit_items(node, changed) or self.replace(key, node, changed)
        return self.replace(key, node, changed)

    def holds_only(self, node: Node, path: KeyPath, key: Node) -> bool:
        """Whether removing `path` leaves a heading with no key and no comment."""
        written = self.text[key.start : self.line_start(self.end_of(node))]
        return "#" not in written and _comparable(_assigned(node.plain(), path, None)) is None

    def replace(self, key: Node, node: Node, value: Any) -> str:
        end = self.end_of(node)
        if node.style == "block":  # the value moves up to the key's line, and the comment there stays
            colon = self.text.index(":", key.end) + 1
            heading_end = self.line_end(colon)
            comment = re.search(r"\s+#.*", self.text[colon:heading_end])
            return self.splice(colon, self.line_end(end), f" {render(value)}{comment[0] if comment else ''}")
        properties = _PROPERTIES.match(self.text, node.start, end)
        anchors = "".join(
            f"{word} " for word in (properties[0] if properties else "").split() if word[0] == "&"
        )
        space = "" if self.text[node.start - 1].isspace() else " "
        return self.splice(node.start, end, f"{space}{anchors}{render(value)}")

    def edit_items(self, sequence: Node, values: list[Any]) -> str | None:
        """Drops and appends lines, so that the other items keep their comments."""
        wanted, dropped = list(values), []
        for item in sequence.value:
            if not re.fullmatch(r"\s*-\s+", self.text[self.line_start(item.start) : item.start]):
                return None
            if wanted and _comparable(item.plain()) == _comparable(wanted[0]):
                wanted.pop(0)
            else:
                dropped.append(item)
        column = self.text.index("-", start := self.line_start(sequence.value[0].start)) - start
        editor = _Editor(self.add_lines(self.end_of(sequence), column, [f"- {render(v)}" for v in wanted]))
        for item in reversed(dropped):
            editor = _Editor(editor.drop_lines(item.start, self.end_of(item)))
        return editor.text

    def insert(self, mapping: Node, path: KeyPath, value: Any) -> str:
        if mapping.style == "flow":
            ends = [node.end for key, node in mapping.value.values() if mapping.start <= key.start]
            pair = render(nest(path, value))[1:-1]
            at = max(ends, default=len(self.text[: mapping.end - 1].rstrip()))
            return self.splice(at, at, pair if self.text[at - 1] in "{," else f", {pair}")
        if mapping.value is None:
            return self.add_lines(len(self.text.rstrip("\r\n")), 0, self.lines(path, value))
        last_key = max((key.start for key, _ in mapping.value.values()), default=0)
        if last_key < mapping.start:
            last_key = self.text.index("<<", mapping.start)
        return self.add_lines(self.end_of(mapping), self.column(last_key), self.lines(path, value))

    def remove(self, mapping: Node, key: Node, node: Node) -> str:
        if mapping.style == "block":
            return self.drop_lines(key.start, self.end_of(node))
        if comma := re.compile(r"\s*,[ \t]*").match(self.text, node.end):
            return self.splice(key.start, comma.end(), "")
        return self.splice(len(self.text[: key.start].rstrip(" \t").removesuffix(",")), node.end, "")

    def lines(self, path: KeyPath, value: Any) -> list[str]:
        lines = [f"{'  ' * depth}{render(name)}:" for depth, name in enumerate(path)]
        return [*lines[:-1], f"{lines[-1]} {render(value)}"]

    def add_lines(self, after: int, column: int, lines: list[str]) -> str:
        added = [" " * column + line for line in lines]
        if not self.text:
            return "".join(line + self.newline for line in added)
        at = self.line_end(after)
        return self.splice(at, at, "".join(self.newline + line for line in added))

    def drop_lines(self, start: int, end: int) -> str:
        end = self.line_end(end)
        return self.splice(self.line_start(start), end + 1 + self.text.startswith("\r\n", end), "")

    def splice(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]

    def end_of(self, node: Node) -> int:
        """A `|` scalar ends after its line break, and every other node before it."""
        return node.start + len(self.text[node.start : node.end].rstrip())

    def line_start(self, position: int) -> int:
        return max(self.text.rfind("\n", 0, position), self.text.rfind("\r", 0, position)) + 1

    def line_end(self, position: int) -> int:
        match = re.compile(r"[\r\n]").search(self.text, position)
        return match.start() if match else len(self.text)

    def column(self, position: int) -> int:
        return position - self.line_start(position)
