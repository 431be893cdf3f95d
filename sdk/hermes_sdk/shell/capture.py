"""A command's output in bounded memory."""

import codecs
import re
from collections import deque
from collections.abc import Callable

OMISSION = re.compile(r"(\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n)")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_SMALL_PIECE = 512


class Capture:
    """Keeps the first and the last bytes, `limit` in all, and shows every byte to the listener."""

    def __init__(self, limit: int, listener: Callable[[bytes], object] | None = None) -> None:
        self.limit = limit
        self.listener = listener
        self.total = 0
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        """Whole pieces, so that output that will be dropped is never copied."""
        self._tail_size = 0

    @property
    def truncated(self) -> bool:
        return self.total > self.limit

    def write(self, data: bytes) -> None:
        self.total += len(data)
        room = self.limit // 2 - len(self._head)
        self._head += data[:room]
        if room < len(data):
            self._keep(data[room:])
        if self.listener:
            self.listener(data)

    def skip(self, size: int) -> None:
        """Count bytes between the head and the tail that were never fetched."""
        self.total += size

    def data(self) -> bytes:
        head, tail = self._ends()
        return head + self._omission().encode() + tail

    def text(self) -> str:
        head, tail = self._ends()
        if not self.truncated:
            return (head + tail).decode("utf-8", "replace")
        # Neither cut leaves half a character behind.
        start = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
        tail = tail[:3].lstrip(_CONTINUATION_BYTES) + tail[3:]
        return start + self._omission() + tail.decode("utf-8", "replace")

    def _ends(self) -> tuple[bytes, bytes]:
        tail = b"".join(self._tail)
        return bytes(self._head), tail[max(0, len(self._head) + len(tail) - self.limit) :]

    def _omission(self) -> str:
        return f"\n[... {self.total - self.limit} bytes omitted ...]\n" if self.truncated else ""

    def _keep(self, piece: bytes) -> None:
        tail = self._tail
        self._tail_size += len(piece)
        if tail and len(tail[-1]) < _SMALL_PIECE:
            piece = tail.pop() + piece
        tail.append(piece)
        while tail and self._tail_size - len(tail[0]) >= self.limit - len(self._head):
            self._tail_size -= len(tail.popleft())
