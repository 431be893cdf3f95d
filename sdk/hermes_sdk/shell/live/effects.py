"""Reads from a command's text which variables it can change, so that a checkpoint need list only those.

It knows a small part of bash's grammar, and gives up on all the rest. Subshells are read like any other code,
which can only add names.
"""

import re
from typing import NamedTuple

from hermes_sdk.shell.plain import STATEFUL_WORDS
from hermes_sdk.shell.state import is_automatic

_MAX_CHARACTERS = 100_000
_MAX_DEPTH = 8

_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
# No expansion here can assign. Arithmetic on a variable could, since its value is read as an expression.
_EXPANSION = (
    r"\$[\w?$#@*!-]|\$(?=[\s/.|)]|\Z)|\$\(\([0-9 +*/%-]++\)\)|`[^`\\]*+`"
    r"""|\$\{\#?\w++(?:\[[@*0-9]\])?(?:(?::?[-+]|[#%/^,])[^$`'"\\{}]*+|(?::[0-9]++){1,2})?\}"""
)
# Possessive groups are atomic too; plain.py says why.
_BARE = re.compile(
    rf"""(?>[^ \t\n;&|<>()'"`\\$]++|'[^']*+'|\$'(?>[^'\\]++|\\.)*+'|\\.|{_EXPANSION})*+""", re.DOTALL
)
_QUOTED = re.compile(rf"""(?>[^"`\\$]++|\\.|\$(?=["'])|{_EXPANSION})*+""", re.DOTALL)
_NEXT = re.compile(
    r"(?>[ \t]++|\\\n)*+(?:\#[^\n]*+)?+"
    r"(?:(?P<redirect>[0-9]*+(?:<<<|<<-?|&>>?|>[>|&]|<[>&]|[<>](?!\()))|(?P<end>&&|\|[|&]?|[;\n()]|\Z)"
    r"|(?P<word>(?>[\w./:,=@%+*~-]++|'[^']*+')++(?=[ \n;|)]|\Z)))?"  # most words need no second look
)
_DELIMITER = re.compile(r"""(['"]?)(\w++)\1""")
_ASSIGNMENT = re.compile(rf"({_NAME})\+?=")
_VARIABLE = re.compile(rf"({_NAME})(?:\+?=|\Z)")
_PROGRAM = re.compile(r"[\w./+~:-]++|\[\[?")
_FORMAT = re.compile(r"""(?!["']?-)(?:'[^']*+'|"[^"$`]*+"|%s)""")
_ASSIGNING_FORMAT = re.compile(r"%[^a-zA-Z%\\]*+[hjlLtz]*+n")
_ASSIGNING_TEST = re.compile(r"=~|\s-(?:eq|ne|lt|le|gt|ge|v)\s")
_SETS_AN_OPTION = re.compile(r"BASH\w*|GLOBIGNORE|IGNOREEOF|ignoreeof|POSIX\w+")
_COMMON_OPTIONS = re.compile(r"(?:[-+](?:[eux]++ |[eux]*+o (?:pipefail|errexit|nounset|xtrace) ))+")
_ANY_NAME = "OLDPWD"
"""With any list, the worker also compares its options, and sends everything if they have changed."""
_KEYWORDS = frozenset("! { } if then elif else fi while until do done".split())  # noqa: SIM905


class Effects(NamedTuple):
    """Holds unless one of these names is a function, an alias, or a variable that computes its value."""

    programs: set[str]
    variables: set[str]


class _Unknown(Exception):
    """The command may change more than variables."""


def effects_of(command: str) -> Effects | None:
    """None when the command may change anything."""
    if len(command) > _MAX_CHARACTERS or ("[[" in command and _ASSIGNING_TEST.search(command)):
        return None
    effects = Effects(set(), set())
    try:
        _Reader(command, effects).commands(0)
    except _Unknown:
        return None
    special = any(is_automatic(name) or _SETS_AN_OPTION.fullmatch(name) for name in effects.variables)
    return None if special else effects


class _Reader:
    def __init__(self, text: str, effects: Effects) -> None:
        self._text = text
        self._position = 0
        self._effects = effects

    def commands(self, depth: int) -> None:
        """Reads to the end of the text or, below the top, to the closing bracket."""
        words: list[str] = []
        documents: list[tuple[str, str]] = []
        while depth <= _MAX_DEPTH:
            redirect, end, word = self._take(_NEXT).groups()
            if redirect:
                operator, end, word = self._take(_NEXT).groups()
                if operator or end is not None:
                    break
                target = word or self._word(depth)
                if redirect.lstrip("0123456789") in ("<<", "<<-"):
                    documents.append((redirect, target))
            elif end is None:
                words.append(word or self._word(depth))
            elif end == "(":
                if documents or not _KEYWORDS.issuperset(words) or self._text.startswith("(", self._position):
                    break  # a function, an array, a pattern or arithmetic
                self.commands(depth + 1)
            else:
                self._note(words)
                words = []
                while end == "\n" and documents:
                    self._document(*documents.pop(0), depth)
                if end in ("", ")"):
                    if documents or bool(end) != bool(depth):
                        break
                    return
        raise _Unknown

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self._text, self._position)
        assert match, "these patterns also match nothing"
        self._position = match.end()
        return match

    def _word(self, depth: int) -> str:
        text, start, quoted = self._text, self._position, False
        while True:
            self._take(_QUOTED if quoted else _BARE)
            ahead = text[self._position : self._position + 3]
            if ahead[:1] == '"':
                self._position, quoted = self._position + 1, not quoted
            elif not self._substitution(ahead, depth):
                word = text[start : self._position]
                if quoted or not word or ahead[:1] not in " \t\n;&|<>)":
                    raise _Unknown
                if word[0] == "{" and ahead.startswith(("<", ">")):  # `{name}>file` assigns
                    raise _Unknown
                return word

    def _substitution(self, ahead: str, depth: int) -> bool:
        if ahead[:2] not in ("$(", "<(", ">(") or ahead[2:] == "(":
            return False
        self._position += 2
        self.commands(depth + 1)
        return True

    def _document(self, redirect: str, word: str, depth: int) -> None:
        """Passes over a here-document. Inside `$(...)`, bash also ends one at a line that only starts so."""
        if not (delimiter := _DELIMITER.fullmatch(word)):
            raise _Unknown
        indent = "\t*" if redirect.endswith("-") else ""
        last = re.compile(rf"^{indent}{delimiter[2]}(.*)\n?", re.MULTILINE).search(self._text, self._position)
        if not last or last[1]:
            raise _Unknown
        body, self._position = self._text[self._position : last.start()], last.end()
        if not delimiter[1]:
            _Reader(body, self._effects)._expansions(depth)

    def _expansions(self, depth: int) -> None:
        if "\\\n" in self._text:  # joins lines, which may then spell the delimiter
            raise _Unknown
        while (end := self._take(_QUOTED).end()) < len(self._text):
            if self._text[end] == '"':
                self._position += 1
            elif not self._substitution(self._text[end : end + 3], depth):
                raise _Unknown

    def _note(self, words: list[str]) -> None:
        programs, variables = self._effects
        for index, word in enumerate(words):
            if word in _KEYWORDS:
                programs.add(word)
            elif assignment := _ASSIGNMENT.match(word):
                variables.add(assignment[1])
            elif _PROGRAM.fullmatch(word):
                programs.add(word)
                variables.update(_variables_set_by(word, words[index + 1 :]))
                return
            else:
                raise _Unknown


def _variables_set_by(program: str, arguments: list[str]) -> list[str]:
    first = arguments[0] if arguments else ""
    match program:
        case "cd":
            return ["OLDPWD"]
        case "for" if arguments[1:2] == ["in"]:
            return _names([first])
        case "read":
            return _names(arguments[first == "-r" :] or ["REPLY"])
        case "export" | "unset":
            return _names(arguments)
        case "printf" if not _FORMAT.fullmatch(first) or _ASSIGNING_FORMAT.search(first):
            raise _Unknown
        case "[" | "test" if "-v" in arguments:
            raise _Unknown
        case "break" | "continue" | "exit":  # a shell that exits sends a whole checkpoint by itself
            return []
        case "set" if _COMMON_OPTIONS.fullmatch(" ".join(arguments) + " "):
            return [_ANY_NAME]
        case "command" if first == "-v":
            return []
    if program in STATEFUL_WORDS:
        raise _Unknown
    return []


def _names(words: list[str]) -> list[str]:
    names = [match[1] for match in map(_VARIABLE.match, words) if match]
    if len(names) < len(words):
        raise _Unknown
    return names
