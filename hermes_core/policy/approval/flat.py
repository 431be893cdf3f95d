"""Reads a script as a flat run of commands, pipes, redirections and here-documents.

This is the best effort for a script that tree-sitter cannot parse. It pairs brackets, and knows no grammar
beyond that.
"""

import re

from hermes_core.policy.approval.command import MAX_NESTING, TOO_DEEP, Command, TooComplex
from hermes_core.policy.approval.words import C_QUOTED, DOUBLE_QUOTED, SINGLE_QUOTED, expand, unquote

# `${...}` and `((...))`, inside which operators mean something else.
_EXPRESSION = r"\$\{[^}'\"]{0,200}+\}|\$?\(\((?>[^()]|\([^()]{0,200}+\)){0,200}+\)\)"
_TOKEN = re.compile(
    r"(?>[ \t]++|\\\n)*+(?:"
    r"(?P<comment>\#[^\n]*+)"
    r"|\d*+(?P<redirect><<<|<<-?|&>>?|>[>|&]?|<[>&]?)"
    r"|(?P<separator>&&|\|[|&]?|[;&\n)`])"
    rf"""|(?P<word>(?>[^ \t\n;&|<>()`'"\\$]++|{C_QUOTED}|{SINGLE_QUOTED}|{DOUBLE_QUOTED}"""
    rf"|{_EXPRESSION}|\\.?|\$)++)|(?P<bracket>\())",
    re.DOTALL,
)
_PLAIN_ARGUMENTS = re.compile(r"(?> ++[\w./=:,@%+*~-]++(?![^ \n;|&]))++")
_KEYWORDS = frozenset("! { } if then elif else fi while until do done esac".split())  # noqa: SIM905


def read_loosely(script: str) -> list[Command]:
    return _Reader(script).read()


def substitutions_in(text: str) -> list[Command]:
    """The commands in text where quotes mean nothing, such as the body of a here-document."""
    found = re.findall(r"\\.|\$\((?!\()((?>[^()$]++|\$(?!\())*+)|`((?>[^`\\]++|\\.)*+)`", text, re.DOTALL)
    scripts = dict.fromkeys(dollar or quoted.replace("\\`", "`") for dollar, quoted in found)
    return [command for script in scripts if script for command in read_loosely(script)]


class _Reader:
    def __init__(self, script: str) -> None:
        self._script = script
        self._position = 0
        self._commands: list[Command] = []
        self._current = Command([])
        self._awaiting_body: list[tuple[Command, str, str]] = []
        self._open: list[tuple[str, Command | None]] = []
        """Each closing bracket that is due, with the command that a substitution interrupted."""

    def read(self) -> list[Command]:
        operator = ""
        while token := _TOKEN.match(self._script, self._position):
            self._position = token.end()
            if word := token["word"]:
                self._word(word, operator)
            elif separator := token["separator"] or token["bracket"]:
                self._separator(separator, in_word=self._script[self._position - 2] in "$<>")
            operator = token["redirect"]
        self._end_command()
        return self._commands + [outer for _, outer in self._open if outer]

    def _word(self, word: str, operator: str) -> None:
        command = self._current
        if "$(" in word or "`" in word:
            literal = rf"({DOUBLE_QUOTED})|\\.|{C_QUOTED}|{SINGLE_QUOTED}"
            self._substitute(command, re.sub(literal, r"\1", word, flags=re.DOTALL))
        if operator in ("<<", "<<-"):
            self._awaiting_body.append((command, operator, word))
        elif operator:
            command.redirect(operator, unquote(word))
        elif command.words or word not in _KEYWORDS:
            command.words += expand(word)
            if plain := _PLAIN_ARGUMENTS.match(self._script, self._position):  # many words in one step
                command.words += plain[0].split()
                self._position = plain.end()

    def _substitute(self, command: Command, text: str) -> None:
        if "$(" in text or "`" in text:
            inner = substitutions_in(text)
            command.substituted += inner
            self._commands += inner

    def _separator(self, separator: str, *, in_word: bool = False) -> None:
        if separator in "()`":
            self._bracket(separator, in_word=in_word)
            return
        ended = self._end_command()
        if separator in ("|", "|&"):
            self._current.piped_from = ended
        elif separator == "\n" and self._awaiting_body:
            for heredoc in self._awaiting_body:
                self._read_body(*heredoc)
            self._awaiting_body.clear()

    def _end_command(self) -> Command | None:
        ended = self._current
        if ended.words or ended.writes or self._awaiting_body:
            self._commands.append(ended)
            self._current = Command([])
            if self._open and (outer := self._open[-1][1]):
                outer.substituted.append(ended)
        return self._commands[-1] if self._commands else None

    def _bracket(self, bracket: str, *, in_word: bool) -> None:
        if len(self._open) > MAX_NESTING:
            raise TooComplex(TOO_DEEP)
        if self._open and self._open[-1][0] == bracket:
            self._end_command()
            self._current = self._open.pop()[1] or self._current
        elif bracket == ")":  # the end of a pattern of `case`
            self._current = Command([])
        elif bracket == "`" or in_word:
            outer, self._current = self._current, Command([])
            before = self._script[self._position - 2]
            joined = outer.words and before not in " \t\n<>"
            start = outer.words.pop().removesuffix("$") if joined else ""
            outer.words.append("<(...)" if before == "<" else f"{start[:200]}$(...)")
            self._open.append((")" if bracket == "(" else "`", outer))
        else:
            feed = self._current.piped_from
            self._end_command()
            self._current.piped_from = feed
            self._open.append((")", None))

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
