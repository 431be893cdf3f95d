"""Text to shell words and back."""

import re
from shlex import quote

_NEEDS_ESCAPE = re.compile(rb"[^ -&(-\[\]-~]")
_ESCAPES = {bytes([byte]): b"\\x%02x" % byte for byte in range(256)}

# Possessive groups are atomic too; plain.py says why.
_PART = re.compile(rb"""\$'((?>[^'\\]++|\\.)*+)'|'([^']*+)'|"((?>[^"\\]++|\\.)*+)"|\\(.)""", re.DOTALL)
_DOUBLE_QUOTED_ESCAPE = re.compile(rb'\\([$`"\\])')
_ANSI_ESCAPE = re.compile(rb"\\([0-7]{1,3}|.)", re.DOTALL)
_LETTERS = dict(zip(b"abeEfnrtv", b"\a\b\x1b\x1b\f\n\r\t\v", strict=True))

WORD = rb"""(?>\$'(?>[^'\\]++|\\.)*+'|'[^']*+'|"(?>[^"\\]++|\\.)*+"|\\.|[^\n'"\\])*+"""
"""A value as `declare -p` and `export -p` print it: up to the first newline outside quotes."""


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def ascii_word(text: str) -> bytes:
    """A bash word in printable ASCII, so that its length is the same in every locale."""
    return b"$'%b'" % _NEEDS_ESCAPE.sub(lambda match: _ESCAPES[match[0]], to_bytes(text))


def quote_path(path: str) -> str:
    """Leaves a leading `~` for the sandbox's shell to expand."""
    if path == "~" or path.startswith("~/"):
        return "~" + ("/" + quote(path[2:]) if path[2:] else "")
    return quote(path)


def unquote(word: bytes) -> str:
    """The value of a word that a shell printed."""
    return to_text(_PART.sub(_unquote_part, word))


def _unquote_part(match: re.Match[bytes]) -> bytes:
    ansi, single, double, escaped = match.groups()
    if ansi is not None:
        return _ANSI_ESCAPE.sub(_ansi_character, ansi)
    if double is not None:
        return _DOUBLE_QUOTED_ESCAPE.sub(rb"\1", double)
    return escaped if single is None else single


def _ansi_character(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if code.isdigit() else _LETTERS.get(code[0], code[0])])
