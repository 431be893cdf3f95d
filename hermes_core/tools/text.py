"""Output as a person would see it: the last frame of what was redrawn, and no escapes.

A terminal emulator would wrap and scroll at a fixed size. This keeps every line, at its full length.
"""

import re
from collections import deque

MOST_TO_CLEAN = 1_000_000
"""Bytes for one result, which bounds the time that it takes."""
_REACH = 200
"""How many lines up a program can still redraw."""
_WIDEST = 300
"""How far past a line's end the cursor can be moved, so that a few bytes cannot make megabytes."""

_SEQUENCE = r"\x1b\[[0-?]*+[ -/]*+"
_STRING = r"\x1b[\]PX^_][^\x07\x1b\n]*+"
_WITHOUT_EFFECT = re.compile(
    rf"\x1b\[[0-9;:]*+m|{_STRING}(?:\x07|\x1b\\)|\x1b[ -/]++[0-~]|\x1b[=>]|[\x07\x0e\x0f]"
)
_CONTROL = re.compile(rf"({_SEQUENCE}[@-~]?|\x1b[0-~]?|[\r\n\b])")
_UNFINISHED = re.compile(rf"(?:{_SEQUENCE}|{_STRING}\x1b?|\x1b[ -/]*+)\Z")
_WHOLE_SCREEN = re.compile(r"\x1b\[(?:\d*(?:;\d*)?[Hf]|\d+d|\?(?:1049|47)h)")


def as_seen(output: str) -> str:
    text = _WITHOUT_EFFECT.sub("", output).replace("\r\n", "\n")
    if not any(control in text for control in "\r\b\x1b"):
        return text
    page = _Page()
    for index, piece in enumerate(_CONTROL.split(text)):
        if index % 2:
            page.obey(piece)
        elif piece:
            page.write(piece)
    return page.text()


def unfinished_escape(output: str) -> str:
    """The end of `output`, if that is only the start of an escape."""
    found = _UNFINISHED.search(output[-200:])
    return found[0] if found else ""


def draws_on_the_screen(output: str) -> bool:
    return bool(_WHOLE_SCREEN.search(output))


def shortened(parts: list[str], limit: int) -> str:
    """The start and the end, within `limit` bytes. `parts` is a text, split by `OMISSION`."""
    omitted = sum(int(re.sub(r"\D", "", note)) for note in parts[1::2])
    texts = [part.encode() for part in parts[::2]]
    size = sum(map(len, texts))
    if size <= limit:
        return "".join(parts)
    head = texts[0][: limit // 2].decode("utf-8", "ignore")
    tail = texts[-1][max(0, len(texts[-1]) - limit // 2) :].decode("utf-8", "ignore")
    omitted += size - len(head.encode()) - len(tail.encode())
    return f"{head}\n[... {omitted} bytes omitted ...]\n{tail}"


class _Page:
    def __init__(self) -> None:
        self._settled: list[str] = []
        self._lines: deque[list[str]] = deque([[]])
        self._row = self._column = 0
        self._saved = 0, 0
        self._screen_row = 0
        """The row that was last named by its number on the screen."""

    def text(self) -> str:
        while len(self._lines) > self._row + 1 and not self._lines[-1]:
            self._lines.pop()
        return "\n".join([*self._settled, *map("".join, self._lines)])

    def write(self, text: str) -> None:
        line = self._lines[self._row]
        line += " " * (self._column - len(line))
        line[self._column : self._column + len(text)] = text
        self._column += len(text)

    def obey(self, control: str) -> None:
        if control == "\n":
            self._move(self._row + 1, 0)
        elif control == "\r":
            self._column = 0
        elif control == "\b":
            self._column = max(0, self._column - 1)
        elif control in ("\x1b7", "\x1b[s"):
            self._saved = len(self._settled) + self._row, self._column
        elif control in ("\x1b8", "\x1b[u"):
            self._move(self._saved[0] - len(self._settled), self._saved[1])
        elif control == "\x1bM":
            self._move(self._row - 1, self._column)
        elif found := re.fullmatch(r"\x1b\[(\d{,5})(?:;(\d{,5}))?([@-~])", control):
            self._apply(found[3], int(found[1] or 0), int(found[2] or 0))

    def _apply(self, letter: str, first: int, second: int) -> None:
        row, column, count = self._row, self._column, first or 1
        if letter in "AF":
            self._move(row - count, column if letter == "A" else 0)
        elif letter in "BE":
            self._move(row + count, column if letter == "B" else 0)
        elif letter in "CDG":
            self._move(row, {"C": column + count, "D": column - count, "G": count - 1}[letter])
        elif letter in "Hfd":
            # Nobody knows where the screen begins, so another row is a new line, and nothing is lost.
            last = len(self._lines) - 1
            stays = count == self._screen_row and row == last and (second or 1) > column
            self._screen_row = count
            self._move(last if stays or not self._lines[last] else last + 1, (second or 1) - 1)
        else:
            self._erase(letter, first)

    def _erase(self, letter: str, number: int) -> None:
        line, column = self._lines[self._row], self._column
        if letter == "K" and number == 1:
            line[: min(column + 1, _WIDEST)] = " " * min(column + 1, len(line), _WIDEST)
        elif letter == "K":
            del line[0 if number else column :]
            self._move(self._row, column)
        elif letter == "J" and not number:
            del line[column:]
            while len(self._lines) > self._row + 1:
                self._lines.pop()
        elif letter in "@PX" and 0 < len(line) - column < 10_000:  # each shifts all the rest of the line
            count = min(number or 1, len(line) - column, _WIDEST)
            line[column : column + count * (letter != "@")] = " " * count * (letter != "P")

    def _move(self, row: int, column: int) -> None:
        lines = self._lines
        if row >= len(lines):
            lines.append([])
            if len(lines) > _REACH:
                self._settled.append("".join(lines.popleft()))
        self._row = max(0, min(row, len(lines) - 1))
        self._column = max(0, min(column, max(len(lines[self._row]), _WIDEST)))
