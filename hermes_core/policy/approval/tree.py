"""Finds the simple commands in a script with tree-sitter-bash."""

import re
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hermes_core.policy.approval.command import MAX_NESTING, TOO_DEEP, Command, TooComplex
from hermes_core.policy.approval.flat import read_loosely, substitutions_in
from hermes_core.policy.approval.words import C_QUOTED, DOUBLE_QUOTED, SINGLE_QUOTED, expand, unquote

_BASH = Language(tree_sitter_bash.language())
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment")
_CHUNK = 256
# The grammar's scanner hands code points to C functions that are only defined for bytes.
_AS_ASCII = bytes(byte if 0 < byte < 128 else ord("_") for byte in range(256))
# One word, as far as its first bracket or backtick. Inside those, blanks and operators are in order.
_WORD = re.compile(
    rf"""(?>[^ \t\n;&|<>(`'"\\$]++|{C_QUOTED}|{SINGLE_QUOTED}|(?="[^"]*[(`{{]).*|{DOUBLE_QUOTED}"""
    r"|\\.?|(?:\$[{[]|[<>]?\(|`).*|\$)*+",
    re.DOTALL,
)


class _Misread(Exception):
    """The grammar joined what bash keeps apart, such as a pipeline of three and the line after it."""


def read_tree(script: str) -> list[Command] | None:
    """None when the grammar rejects or misreads the script, which it also does to some valid bash."""
    source = script.encode(errors="replace")
    root = _parse(source.translate(_AS_ASCII))
    if root is None or root.has_error:
        return None
    reader = _Reader(source)
    try:
        reader.statement(root, None, 0)
    except _Misread:
        return None
    return reader.commands


def _parse(source: bytes) -> Node | None:
    # The grammar rereads its input, quadratically on long lines of a here-document. Rationing its reads
    # bounds the time and, unlike a clock, gives the same verdict on every machine.
    reads_left = 2000 + 8 * len(source) // _CHUNK

    def read(offset: int, _point: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return source[offset : offset + _CHUNK] if reads_left > 0 else b""

    tree = Parser(_BASH).parse(source if len(source) <= 8 * _CHUNK else read)
    return tree.root_node if reads_left > 0 else None


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self.commands: list[Command] = []

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _word(self, node: Node) -> str:
        if not _WORD.fullmatch(text := self._text(node)):
            raise _Misread
        return text

    def _require_one_line(self, node: Node) -> None:
        if b"\n" in self._source[node.start_byte : node.end_byte]:
            for left, right in pairwise(node.children):
                if b"\n" in self._source[left.end_byte : right.start_byte].replace(b"\\\n", b""):
                    raise _Misread

    def statement(self, top: Node, feed: Command | None, depth: int) -> None:
        """Collects the commands below `top`, whose standard input comes from `feed`."""
        if depth > MAX_NESTING:
            raise TooComplex(TOO_DEEP)
        pending = [top]
        while pending:  # a loop, since `a && b && ...` is a tree as deep as it is long
            node = pending.pop()
            kind = node.type
            if kind in _SIMPLE:
                self._simple(node, feed, depth)
            elif kind == "for_statement":
                self._loop_header(node, depth)
                pending += node.children_by_field_name("body")
            elif kind == "test_command" and node.children[0].type == "[":
                self.commands += read_loosely(self._text(node))  # to bash, `>` and `|` are operators here too
                self._substitutions(node, Command([]), depth)
            elif kind == "pipeline":
                self._pipeline(node, feed, depth)
            elif kind == "redirected_statement":
                self._redirected(node, feed, depth)
            else:
                pending += reversed(node.named_children)

    def _loop_header(self, node: Node, depth: int) -> None:
        header = Command(["for", *map(self._text, node.children_by_field_name("variable")), "in"])
        for value in node.children_by_field_name("value"):
            header.words += expand(self._text(value))
            self._substitutions(value, header, depth)
        self.commands.append(header)

    def _pipeline(self, node: Node, feed: Command | None, depth: int) -> None:
        for stage in node.named_children:
            self.statement(stage, feed, depth + 1)
            feed = self.commands[-1] if self.commands else None

    def _simple(self, node: Node, feed: Command | None, depth: int) -> None:
        command = Command([])
        command.piped_from = feed
        word_end = -2
        self._require_one_line(node)
        for child in [node] if node.type == "variable_assignment" else node.children:
            if child.type.endswith("_redirect"):
                self._redirect(child, command, depth)
                continue
            words = expand(self._word(child))
            if self._source[word_end : child.start_byte] in (b"", b"\\\n") and command.words and words:
                command.words[-1] += words.pop(0)  # the grammar splits a word that bash does not
            command.words += words
            word_end = child.end_byte
            self._substitutions(child, command, depth)
        self.commands.append(command)

    def _redirected(self, top: Node, feed: Command | None, depth: int) -> None:
        # The grammar hangs a redirection on the whole list before it, so long lists nest to the left.
        levels: list[tuple[list[Node], list[Node]]] = []
        node: Node | None = top
        while node is not None and node.type in ("redirected_statement", "list"):
            children = node.named_children
            node = None if children[0].type.endswith("_redirect") else children.pop(0)
            redirects = [child for child in children if child.type.endswith("_redirect")]
            levels.append(([child for child in children if child not in redirects], redirects))
        count = len(self.commands)
        if node is not None:
            self.statement(node, feed, depth + 1)
        for statements, redirects in reversed(levels):
            for statement in statements:
                self.statement(statement, feed, depth + 1)
            if len(self.commands) == count:
                self.commands.append(Command([]))
            last = self.commands[-1]
            for redirect in redirects:
                self._redirect(redirect, last, depth)

    def _redirect(self, node: Node, command: Command, depth: int) -> None:
        if node.type == "heredoc_redirect":
            self._heredoc(node, command, depth)
            return
        self._require_one_line(node)
        operator = next(child.type for child in node.children if not child.is_named)
        words = [child for child in node.named_children if child.type != "file_descriptor"]
        if words and not operator.endswith("-"):
            command.redirect(operator, unquote(self._word(words.pop(0))))
        for word in words:  # arguments that follow the target
            command.words += expand(self._word(word))
        self._substitutions(node, command, depth)

    def _heredoc(self, node: Node, command: Command, depth: int) -> None:
        """The grammar puts the rest of the line inside the here-document's node."""
        expands = False
        for index, child in enumerate(node.children):
            text = self._text(child)
            if child.type == "heredoc_start":
                expands = unquote(text) == text
            elif child.type == "heredoc_body":
                command.stdin = text
                if expands:
                    self._substitutions(child, command, depth)
                    self.commands += substitutions_in(text)  # it misses backticks and some indented lines
            elif child.type.endswith("_redirect"):
                self._redirect(child, command, depth)
            elif node.field_name_for_child(index) == "argument":
                command.words += expand(text)
                self._substitutions(child, command, depth)
            else:
                self.statement(child, command if child.type == "pipeline" else None, depth + 1)

    def _substitutions(self, top: Node, command: Command, depth: int) -> None:
        pending = [top]
        while pending:
            node = pending.pop()
            if node.type not in _SUBSTITUTIONS:
                if node.type == "expansion" and "`" in (text := self._text(node)):
                    self.commands += substitutions_in(text)
                pending += node.named_children
                continue
            count, text = len(self.commands), self._text(node)
            self.statement(node, command if text.startswith(">") else command.piped_from, depth + 1)
            if text.startswith("`") and "\\`" in text:
                self.commands += substitutions_in(text)
            command.substituted += self.commands[count:]
