"""Reads and edits the text of a .env file. `${VAR}` stays as written, since a password may hold it."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from hermes_core.config.textfile import newline_of
from hermes_sdk import ConfigError

MAX_LINES = 5000
MAX_BLANKS = 200  # the parser takes quadratic time over a run of them

_HEAD = re.compile(r"""\s*(?:export\s+)?(?:'[^']+'|[^=\#\s]+)[^\S\r\n]*=?[^\S\r\n]*""")
_VALUE = re.compile(r"""(?s)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\r\n]*?(?=\s+\#|\s*$)""")


class Statement(NamedTuple):
    text: str
    """As written, with the blank lines before it."""
    line: int
    name: str | None
    value: str | None
    malformed: bool


def require_within_limits(text: str, path: object) -> None:
    if _line_breaks(text) > MAX_LINES:
        raise ConfigError(f"{path} exceeds the limit of {MAX_LINES:,} lines.", hint="Shorten it.")
    if run := re.search(rf"\S[^\S\r\n]{{{MAX_BLANKS + 1}}}", text):
        place = f"{path}, line {_line_breaks(text[: run.start()]) + 1}"
        raise ConfigError(f"{place} exceeds the limit of {MAX_BLANKS} blanks in a row.", hint="Remove them.")


def statements(text: str) -> Iterator[Statement]:
    if not text:
        return
    from dotenv.parser import parse_stream  # an absent file needs no parser

    line = 1
    for binding in parse_stream(io.StringIO(text, newline="")):
        written, value = binding.original.string, binding.value
        if value == written.partition("=")[2].strip() and re.search(r"=\s+#", written):
            value = ""  # `NAME= # a comment`
        elif value and "\r" in written.strip():
            value = re.sub(r"\r\n?", "\n", value)  # a value of several lines, saved on Windows
        yield Statement(
            written,
            line + _line_breaks(_blank_start(written)),
            binding.key,
            value,
            binding.error or (binding.key is not None and value is None),
        )
        line += _line_breaks(written)


def with_variable(text: str, name: str, value: str | None) -> str:
    """The text with one variable set, or removed for None. All other lines stay as they are."""
    found = list(statements(text))
    parts = [statement.text for statement in found]
    mine = [index for index, statement in enumerate(found) if statement.name == name]
    if value is None:
        for index in mine:
            parts[index] = _blank_start(parts[index]).rstrip(" \t")
    elif mine:
        for index in mine:  # an earlier one would keep an old credential
            parts[index] = _reassigned(parts[index], value)
    else:
        newline = newline_of(text)
        parts += [newline * (text[-1:] not in "\r\n"), f"{name}={_quoted(value)}{newline}"]
    return "".join(parts)


def _reassigned(written: str, value: str) -> str:
    head = _HEAD.match(written)
    assert head, "the parser found a name here"
    rest = written[head.end() :]
    if rest.startswith("#") and head[0][-1].isspace():
        start, rest = head[0].rstrip(), f" {rest}"
    else:
        start, rest = head[0], _VALUE.sub("", rest, count=1)
    return f"{start}{'' if '=' in start else '='}{_quoted(value)}{rest}"


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w@%+=:,./-]*", value):
        return value
    if not re.search(r"['\\\r\n]", value):
        return f"'{value}'"
    return '"{}"'.format(value.translate({92: "\\\\", 34: '\\"', 10: "\\n", 13: "\\r"}))


def _blank_start(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _line_breaks(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
