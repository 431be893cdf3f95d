"""The one YAML reader. Its nodes keep their place in the text, and it has limits on size and depth."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from hermes_sdk._text import MAX_CHARACTERS, MAX_DEPTH, MAX_NODES, Bare
from hermes_sdk.errors import ConfigError

_TOO_DEEP = f"the nesting exceeds the limit of {MAX_DEPTH} levels", "Flatten it."
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")}
# Text pasted from a web page is indented with no-break spaces, which YAML takes for part of a key.
_PASTED_SPACE = re.compile("(?m)(?:^[ \xa0]*(?:-[ \xa0]*)?|:\xa0+)")
# The parser refuses these controls, and the stray bytes of a code page, even in a comment.
_PRINTABLE = dict.fromkeys(range(0x80, 0xA0), "\ufffd") | dict(
    enumerate(bytes(range(0x80, 0x100)).decode("cp1252", "replace"), 0xDC80)
)


class Node(NamedTuple):
    value: Any
    """None, text, a list of nodes, or a dict of (key node, value node) by key."""
    line: int
    start: int
    end: int
    style: str = "scalar"
    """`scalar`, `block`, `flow` or `alias`."""
    height: int = 0

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, (_, node) in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value


def parse(text: str, source: object, *, lenient: bool = False) -> Node:
    """A file of `key: value` lines. Its value is a dict, or None if it holds nothing.

    `lenient` is for a file that the user cannot repair. It passes over unknown tags, takes every no-break
    space for a space, and uses PyYAML's slower parser, which also takes `{default:, type: str}`.
    """
    root = _Reader(text, source, lenient).document()
    if not isinstance(root.value, dict | None):
        raise ConfigError(
            f"{source}, line {root.line}: the file must hold `key: value` lines.",
            hint="For example: name: value",
        )
    return root


def parse_value(text: str) -> Any:
    return _Reader(str(text), "The value").document().plain()


def key_lines(node: Node, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], int]]:
    if isinstance(node.value, dict):
        for name, (key, child) in node.value.items():
            yield (*path, name), key.line
            yield from key_lines(child, (*path, name))


class _Reader:
    """Works on events, so that a limit stops the parser before the damage is done."""

    def __init__(self, text: str, source: object, lenient: bool = False) -> None:
        if not text.isascii():  # each replacement keeps the length, and so every position
            text = text.translate(_PRINTABLE)
            text = _PASTED_SPACE.sub(lambda match: match[0].replace("\xa0", " "), text)
            text = text.replace("\xa0", " ") if lenient else text
        self.text = text
        self.source = source
        self.lenient = lenient
        self.events: Iterator[Any] = yaml.parse(text, yaml.SafeLoader if lenient else _Loader)
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.nodes = self.characters = 0

    def document(self) -> Node:
        root = Node(None, 1, len(self.text), len(self.text))
        try:
            for event in self.events:
                if isinstance(event, yaml.NodeEvent) and (node := self.node(event, 0)).value is not None:
                    if root.value is not None:
                        raise self.error(node.line, "a second document starts", "Remove the `---` above it.")
                    root = node
        except yaml.MarkedYAMLError as error:
            raise self.syntax_error(error) from error
        except (yaml.YAMLError, UnicodeError) as error:
            odd = re.search("[\0-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]|$", self.text)
            line = self.text.count("\n", 0, odd.start() if odd else 0) + 1
            raise self.error(line, "YAML does not allow a control character", "Remove it.") from error
        return root

    def node(self, event: Any, depth: int) -> Node:
        line, start, end = event.start_mark.line + 1, event.start_mark.index, event.end_mark.index
        before = self.nodes, self.characters
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(line, f"*{event.anchor} names no anchor above it", "Quote a leading *.")
            target, nodes, characters = self.anchors[event.anchor]
            self.spend(line, nodes, characters, depth + target.height)
            return Node(target.value, line, start, end, "alias", target.height)
        if event.tag not in (None, "!") and event.tag not in _TAGS and not self.lenient:
            raise self.error(line, f"the tag {event.tag} is not supported", "Remove it, or quote the value.")
        if isinstance(event, yaml.ScalarEvent):
            self.spend(line, 1, len(event.value), depth)
            quoted = event.style or (event.tag or "").endswith(":str")
            value = event.value if quoted else None if event.value in _NULLS else Bare(event.value)
            node = Node(value, line, start, end)
        else:
            self.spend(line, 1, 0, depth)
            node = self.collection(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = node, self.nodes - before[0], self.characters - before[1]
        return node

    def collection(self, opening: Any, depth: int) -> Node:
        children = []
        for event in self.events:
            end = event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self.node(event, depth + 1))
        return Node(
            self.mapping(children) if isinstance(opening, yaml.MappingStartEvent) else children,
            opening.start_mark.line + 1,
            opening.start_mark.index,
            end if opening.flow_style else children[-1].end,
            "flow" if opening.flow_style else "block",
            1 + max((child.height for child in children), default=0),
        )

    def mapping(self, children: list[Node]) -> dict[str, tuple[Node, Node]]:
        pairs: dict[str, tuple[Node, Node]] = {}
        inherited: dict[str, tuple[Node, Node]] = {}
        for key, node in zip(children[::2], children[1::2], strict=True):
            if isinstance(key.value, dict | list):
                raise self.error(key.line, "a key must be text", "Quote a value that holds { or [.")
            name = "null" if key.value is None else str(key.value)
            if name == "<<" and isinstance(key.value, Bare):
                for parent in node.value if isinstance(node.value, list) else [node]:
                    if not isinstance(parent.value, dict):
                        raise self.error(key.line, "<< can only merge mappings", "Name a mapping's anchor.")
                    inherited = parent.value | inherited
            elif pairs.setdefault(name, (key, node))[1].plain() != node.plain():
                problem = f"'{name}' is already set on line {pairs[name][0].line}"
                raise self.error(key.line, problem, "Join the two, or remove one.")
        return inherited | pairs

    def spend(self, line: int, nodes: int, characters: int, depth: int) -> None:
        self.nodes += nodes
        self.characters += characters
        if depth > MAX_DEPTH:
            raise self.error(line, *_TOO_DEEP)
        if self.nodes > MAX_NODES or self.characters > MAX_CHARACTERS:
            limit = f"{MAX_NODES:,} values or {MAX_CHARACTERS:,} characters"
            raise self.error(line, f"with aliases expanded, it exceeds the limit of {limit}", "Shorten it.")

    def syntax_error(self, error: yaml.MarkedYAMLError) -> ConfigError:
        lines = self.text.splitlines() or [""]
        line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
        problem = f"not valid YAML: {error.problem}"
        if error.context_mark and error.context_mark.line + 1 < line:
            problem += f", {error.context} that starts on line {error.context_mark.line + 1}"
        if "nesting depth" in problem:  # the parser looks ahead, and may meet its own limit first
            return self.error(line, *_TOO_DEEP)
        if lines[line - 1].startswith("```"):
            return self.error(line, "a Markdown fence was pasted with the settings", "Remove the ``` lines.")
        if re.match(r" *\t", lines[line - 1]):
            return self.error(line, "the line is indented with a tab", "YAML needs spaces there.")
        return self.error(line, problem, "Check the indentation, quotes and brackets there.")

    def error(self, line: int, problem: str, hint: str) -> ConfigError:
        return ConfigError(f"{self.source}, line {line}: {problem}.", hint=hint)
