"""Reads a script as a flat run of commands, pipes, redirections and here-documents.

That is exact for most commands, at a fraction of the cost of a syntax tree. It is also the best effort for a
script that tree-sitter cannot parse: brackets then only part one command from the next.
"""

import re

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.words import C_QUOTED, DOUBLE_QUOTED, SINGLE_QUOTED, expand, unquote

_TOKEN = re.compile(
    r"(?:[ \t]++|\\\n)*+(?:"
    r"(?P<comment>\#[^\n]*+)"
    r"|\d*+(?P<redirect><<<|<<-?|&>>?|>[>|&]?|<[>&]?)"
    r"|(?P<separator>&&|\|[|&]?|[;&\n()`])"
    rf"""|(?P<word>(?:[^ \t\n;&|<>()`'"\\$]++|{C_QUOTED}|{SINGLE_QUOTED}|{DOUBLE_QUOTED}|\\.?|\$)++))""",
    re.DOTALL,
)
_KEYWORDS = frozenset("! { } if then elif else fi while until do done esac".split())  # noqa: SIM905
_COMPOUND = _KEYWORDS | {"for", "case", "select", "function", "[["}


class Nested(Exception):
    """The script has substitutions or compound commands, which need a syntax tree."""


def read_exactly(script: str) -> list[Command]:
    return _Reader(script, exact=True).read()


def read_loosely(script: str) -> list[Command]:
    return _Reader(script, exact=False).read()


def substitutions_in(text: str) -> list[Command]:
    """The commands in text where quotes mean nothing, such as the body of a here-document."""
    found = re.findall(r"\\.|\$\((?!\()([^()]*+)|`((?:[^`\\]++|\\.)*+)`", text, re.DOTALL)
    scripts = dict.fromkeys(dollar or quoted.replace("\\`", "`") for dollar, quoted in found)
    return [command for script in scripts if script for command in read_loosely(script)]


class _Reader:
    def __init__(self, script: str, *, exact: bool) -> None:
        self._script = script
        self._exact = exact
        self._position = 0
        self._commands: list[Command] = []
        self._current = Command([])
        self._awaiting_body: list[tuple[Command, str, str]] = []

    def read(self) -> list[Command]:
        operator = ""
        while token := _TOKEN.match(self._script, self._position):
            self._position = token.end()
            if word := token["word"]:
                self._word(word, operator)
            elif separator := token["separator"]:
                self._separator(separator)
            operator = token["redirect"]
        self._separator(";")
        return self._commands

    def _word(self, word: str, operator: str) -> None:
        command = self._current
        if "$(" in word or "`" in word:
            for quoted in re.findall(rf"\\.|{C_QUOTED}|{SINGLE_QUOTED}|({DOUBLE_QUOTED})", word, re.DOTALL):
                self._substitute(command, quoted)
        if operator in ("<<", "<<-"):
            self._awaiting_body.append((command, operator, word))
        elif operator:
            command.redirect(operator, unquote(word))
        elif command.words or word not in _COMPOUND:
            command.words += expand(word)
        elif self._exact:
            raise Nested
        elif word not in _KEYWORDS:
            command.words.append(word)

    def _substitute(self, command: Command, text: str) -> None:
        if "$(" in text or "`" in text:
            if self._exact:
                raise Nested
            inner = substitutions_in(text)
            command.substituted += inner
            self._commands += inner

    def _separator(self, separator: str) -> None:
        if self._exact and separator in "()`":
            raise Nested
        ended = self._current
        if ended.words or ended.writes or self._awaiting_body:
            self._commands.append(ended)
            self._current = Command([])
            if separator in ("|", "|&", "("):
                self._current.piped_from = ended if separator != "(" else ended.piped_from
            if separator in "(`":
                ended.substituted.append(self._current)
        if separator == "\n" and self._awaiting_body:
            for heredoc in self._awaiting_body:
                self._read_body(*heredoc)
            self._awaiting_body.clear()

    def _read_body(self, command: Command, operator: str, delimiter: str) -> None:
        script, start, last_line = self._script, self._position, unquote(delimiter)
        end = start
        while end < len(script):
            newline = script.find("\n", end)
            self._position = len(script) if newline < 0 else newline + 1
            line = script[end : self._position].removesuffix("\n")
            if (line.lstrip("\t") if operator == "<<-" else line) == last_line:
                break
            end = self._position
        command.stdin = script[start:end]
        if last_line == delimiter:
            self._substitute(command, command.stdin)
