"""Replaces exact text in a file's bytes, and leaves all other bytes as they are."""

import codecs
import difflib
import re
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from hermes_sdk import InputError

LEGACY = "windows-1252"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_MOST_LISTED = 20
_MOST_COMPARED = 20_000


class Edit(NamedTuple):
    data: bytes
    replacements: int
    first_line: int
    notices: list[str]


def encoding_of(data: bytes) -> str | None:
    """One that gives the same bytes back, with `surrogateescape`. None for binary data."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding if data.decode(encoding, "ignore").encode(encoding) == data else None
    if b"\0" in data:
        return None
    valid = data.decode("utf-8", "ignore")
    stray = len(data) - len(valid.encode())
    beyond_ascii = len(valid) - len(valid.encode("ascii", "ignore"))
    return "utf-8" if stray <= beyond_ascii else LEGACY


def edited(data: bytes, old: str, new: str, replace_all: bool, path: str, largest: int) -> Edit:
    """A newline in `old` matches either kind. One in `new` becomes the kind that the file has there."""
    if not (encoding := encoding_of(data)):
        raise InputError(f"{path} is not a text file.", hint="Replace it with write_file, or use a command.")
    text = data.decode(encoding, "surrogateescape")
    plain, old = _with_plain_newlines(text), _with_plain_newlines(old)
    starts = _starts(plain, old, new, replace_all, path)
    if len(text) + len(starts) * (len(new) - len(old)) > 2 * largest:
        raise InputError(f"The edit would make {path} too large.", hint="Use a command, such as sed.")
    # For each carriage return that `plain` lacks, the place of its newline there.
    returns = [found.start() - index for index, found in enumerate(re.finditer("\r\n", text))]
    spellings = {False: _with_plain_newlines(new), True: _with_plain_newlines(new).replace("\n", "\r\n")}
    pieces, done, newline, last_newline = [], 0, -1, plain.rfind("\n")
    for start in starts:
        if newline < start <= last_newline or newline < 0:
            newline = plain.find("\n", min(start, last_newline))
        has_return = bisect_left(returns, newline + 1) > bisect_left(returns, newline)
        pieces += [text[done : start + bisect_left(returns, start)], spellings[has_return]]
        done = start + len(old) + bisect_left(returns, start + len(old))
    try:
        new.encode(encoding)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{path} seems to be in {encoding}, which has no {new[error.start]!a}. Nothing was changed.",
            hint="Write that character as an escape, or convert the file with iconv first.",
        ) from None
    guessed = encoding == LEGACY and not new.isascii()
    return Edit(
        "".join([*pieces, text[done:]]).encode(encoding, "surrogateescape"),
        len(starts),
        _line_at(plain, starts[0]),
        [f"The file is not UTF-8, so the new text was written as {LEGACY}."] * guessed,
    )


def require_a_change(old: str, new: str) -> None:
    if not (isinstance(old, str) and isinstance(new, str)):
        raise InputError("`old` and `new` must be text.")
    if not old:
        raise InputError(
            "`old` is empty.", hint="To insert, put a neighbouring line in both. To create, use write_file."
        )
    if _with_plain_newlines(old) == _with_plain_newlines(new):
        raise InputError(
            "`old` and `new` are the same, so nothing would change.",
            hint="An edit keeps the file's line endings. To convert them, use a command.",
        )


def _with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _starts(text: str, old: str, new: str, replace_all: bool, path: str) -> list[int]:
    starts: list[int] = []
    start = text.find(old)
    while start >= 0 and (replace_all or len(starts) <= _MOST_LISTED):
        starts.append(start)
        start = text.find(old, start + (len(old) if replace_all else 1))
    if not starts:
        raise InputError(f"`old` is not in {path}. Nothing was changed.", hint=_advice(text, old, new))
    if len(starts) > 1 and not replace_all:
        lines = ", ".join(dict.fromkeys(str(_line_at(text, start)) for start in starts[:_MOST_LISTED]))
        where = f"{len(starts)} times, at lines {lines}"
        if len(starts) > _MOST_LISTED:
            where = f"more than {_MOST_LISTED} times, first at lines {lines}"
        raise InputError(
            f"`old` is in {path} {where}. Nothing was changed.",
            hint="Add neighbouring lines until it is unique, or set replace_all.",
        )
    return starts


def _advice(text: str, old: str, new: str) -> str:
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    squeezed, wanted_squeezed = (["".join(line.split()) for line in each] for each in (lines, wanted))
    whole, part = "\n".join(squeezed), "\n".join(wanted_squeezed)
    if part.strip() and (position := whole.find(part)) >= 0:
        first = _line_at(whole, position) - 1
        return f"Only the white space differs. {_quoted(lines, first, len(wanted))}"
    advice = ""
    if len(new.strip()) > 3 and (position := text.find(_with_plain_newlines(new))) >= 0:
        advice = f"`new` is at line {_line_at(text, position)}, so the edit may have been made already. "
    if (closest := _closest(squeezed, wanted_squeezed)) is not None:
        return f"{advice}This is the closest. {_quoted(lines, closest, len(wanted))}"
    return f"{advice}Read the file again, and copy the text exactly, without line numbers."


def _closest(lines: list[str], wanted: list[str]) -> int | None:
    """Where the block would start, judged by its line that is longest, and so tells the most."""
    exact = set(lines)
    anchor = max(wanted, key=lambda line: (len(line) > 10 and line in exact, len(line)))
    if anchor in exact:
        found = [anchor]
    else:
        # Comparing is slow, so a file that is long, or has long lines, is compared only in part.
        alike = [line for line in lines if len(line) < 300][:_MOST_COMPARED]
        pairs = set(pairwise(anchor[:300]))
        alike.sort(key=lambda line: len(pairs.symmetric_difference(pairwise(line))))
        found = difflib.get_close_matches(anchor[:300], alike[:50], 1)
    return max(0, lines.index(found[0]) - wanted.index(anchor)) if found and anchor else None


def _quoted(lines: list[str], first: int, count: int) -> str:
    block = "\n".join(lines[first : first + count])
    return f"From line {first + 1}, the file has:\n{block[:2000]}{' [...]' * (len(block) > 2000)}"
