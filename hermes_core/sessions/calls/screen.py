"""What a job's terminal shows. pyte draws it, on demand, and this adds what xterm has and it lacks."""

import codecs
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

import pyte

from hermes_sdk._waiting import Holding, raise_if_cancelled
from hermes_sdk.jobs.line import Size

Read = Callable[[int, int], tuple[bytes, int]]
"""Takes an offset and a limit, and gives the bytes and the next offset."""

_LONGEST_BACKLOG = 256 << 10
"""pyte draws about 0.5 MB a second. Older output has nearly always left the screen."""
_PIECE = 1024
_SECONDS = 3
# Colours, titles and questions to the terminal draw nothing, and pyte misreads or raises on some.
_UNDRAWN = re.compile(
    r"\x1b(?:\[(?:[0-?]*(?:m|[ -/]+[@-~])|[<=>][0-?]*[@-~]|\?[\d;]*[^hlJK\d;])|[]P_^][^\a\x1b]*(?:\a|\x1b\\))"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[ -?]{,64}|[]P_^][^\a\x1b]{,4096}\x1b?)?\Z")
_SEQUENCE = re.compile(r"(\x1b\[[0-?]*[@-~])")
_OTHER_SCREEN = {47, 1047, 1049}


class _Xterm(pyte.Screen):
    _covered: tuple[dict[int, Any], int, int] | None = None
    _last_drawn = " "

    def set_mode(self, *modes: int, **kwargs: Any) -> None:
        if kwargs.get("private") and _OTHER_SCREEN.intersection(modes) and not self._covered:
            self._covered = dict(self.buffer), self.cursor.x, self.cursor.y
            self.buffer.clear()
        super().set_mode(*self._without_resizing(modes), **kwargs)

    def reset_mode(self, *modes: int, **kwargs: Any) -> None:
        if kwargs.get("private") and _OTHER_SCREEN.intersection(modes) and self._covered:
            (rows, self.cursor.x, self.cursor.y), self._covered = self._covered, None
            self.buffer.clear()
            self.buffer.update(rows)
            self.ensure_hbounds()
            self.ensure_vbounds()
        super().reset_mode(*self._without_resizing(modes), **kwargs)

    def draw(self, data: str) -> None:
        self._last_drawn = data[-1:]
        super().draw(data)

    def repeat(self, count: int = 1) -> None:
        self.draw(self._last_drawn * min(count or 1, self.columns))

    def scroll_up(self, count: int = 1) -> None:
        self._from_the_top(self.delete_lines, count)

    def scroll_down(self, count: int = 1) -> None:
        self._from_the_top(self.insert_lines, count)

    def delete_lines(self, count: int | None = None) -> None:
        for row in range(self.lines):  # pyte moves no row that was never drawn on, and leaves its target
            self.buffer[row]
        super().delete_lines(count)

    def save_cursor(self, *_: int) -> None:
        self.savepoints.clear()  # a terminal keeps one, and pyte all
        super().save_cursor()

    def restore_cursor(self, *_: int) -> None:
        saved = self.savepoints[:]
        super().restore_cursor()
        if saved:
            self.save_cursor()

    def change_size(self, size: Size) -> None:
        """Rows leave at the top only as far as the cursor needs it, where pyte always drops those."""
        self.margins = None
        if (excess := self.cursor.y + 1 - size.rows) > 0:
            self.scroll_up(excess)
            self.cursor.y -= excess
        for row in range(size.rows, self.lines):
            self.buffer.pop(row, None)
        self.lines = size.rows
        self.resize(*size)
        self.ensure_hbounds()

    def row(self, number: int) -> str:
        cells = self.buffer[number]
        return "".join(cells[column].data for column in range(self.columns))

    def cursor_line(self) -> str:
        first = last = self.cursor.y
        while first and self._wraps(first - 1):
            first -= 1
        while last + 1 < self.lines and self._wraps(last):
            last += 1
        text = "".join(map(self.row, range(first, last + 1)))
        cursor = len(text) - (last - self.cursor.y + 1) * self.columns + self.cursor.x
        return text[:cursor] + text[cursor:].rstrip()

    def _wraps(self, row: int) -> bool:
        return bool(self.row(row)[-2:].strip())

    def _from_the_top(self, move: Callable[[int], None], count: int) -> None:
        x, y = self.cursor.x, self.cursor.y
        self.cursor.y = self.margins.top if self.margins else 0
        move(count)
        self.cursor.x, self.cursor.y = x, y

    @staticmethod
    def _without_resizing(modes: tuple[int, ...]) -> list[int]:
        return [mode for mode in modes if mode != 3]  # 132 columns, which xterm ignores too


class _Stream(pyte.Stream):
    _ADDED: ClassVar = {
        "b": "repeat",
        "S": "scroll_up",
        "T": "scroll_down",
        "s": "save_cursor",
        "u": "restore_cursor",
    }
    csi: ClassVar = pyte.Stream.csi | _ADDED  # type: ignore[misc]
    events = pyte.Stream.events | frozenset(_ADDED.values())


class Screen:
    def __init__(self, read: Read, sizes: list[tuple[int, Size]]) -> None:
        """`sizes` has each size with the offset from which it held. The caller appends to it."""
        self._read = read
        self._sizes = sizes
        self._lock = threading.Lock()
        self._offset = 0
        self._held = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        rows, columns = sizes[0][1]
        self.grid = _Xterm(columns, rows)
        self._stream = _Stream(self.grid)
        self._stream.use_utf8 = False  # it gets text, and this makes it heed the line-drawing characters

    def text(self, end: int) -> str:
        """As it is once the first `end` bytes are drawn."""
        with Holding(self._lock):
            self._catch_up(end)
            return "\n".join(self.grid.row(row).rstrip() for row in range(self.grid.lines)).rstrip("\n")

    def _catch_up(self, end: int) -> None:
        self._offset = max(self._offset, end - _LONGEST_BACKLOG)
        deadline = time.monotonic() + _SECONDS
        while self._sizes:
            offset, size = self._sizes[0]
            self._draw_until(min(offset, end), deadline)
            self.grid.change_size(size)
            del self._sizes[0]
        self._draw_until(end, deadline)

    def _draw_until(self, end: int, deadline: float) -> None:
        if self._offset >= end:
            return
        data, self._offset = self._read(self._offset, end - self._offset)
        for start in range(0, len(data), _PIECE):
            raise_if_cancelled()
            if time.monotonic() < deadline or start + 2 * _PIECE >= len(data):
                self._draw(self._held + self._decoder.decode(data[start : start + _PIECE]))

    def _draw(self, text: str) -> None:
        cut = found.start() if (found := _UNFINISHED.search(text)) else len(text)
        self._held = text[cut:]
        for part in _SEQUENCE.split(_UNDRAWN.sub("", text[:cut])):
            with suppress(TypeError, ValueError, LookupError, UnboundLocalError):  # a malformed sequence
                self._stream.feed(part)


def cursor_line(output: bytes, size: Size) -> str:
    """The row on which the output leaves the cursor, with those from and into which it wraps."""
    screen = Screen(lambda offset, limit: (output, len(output)), [(0, size)])
    screen.text(len(output))
    return screen.grid.cursor_line()
