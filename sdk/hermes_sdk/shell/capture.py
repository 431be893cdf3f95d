"""A command's output in bounded memory."""

import codecs
import re
from collections.abc import Callable

OMISSION = re.compile(r"(\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n)")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Capture:
    """Keeps the first and the last bytes, `limit` in all, and shows every byte to the listener."""

    def __init__(self, limit: int, listener: Callable[[bytes], object] | None = None) -> None:
        self.limit = limit
        self.listener = listener
        self.total = 0
        self._head = bytearray()
        self._tail = bytearray()

    @property
    def truncated(self) -> bool:
        return self.total > self.limit

    def write(self, data: bytes) -> None:
        self.total += len(data)
        room = self.limit // 2 - len(self._head)
        if room >= len(data):
            self._head += data
        else:
            self._head += data[:room]
            self._tail += data[room:]
            del self._tail[: max(0, len(self._head) + len(self._tail) - self.limit)]
        if self.listener:
            self.listener(data)

    def skip(self, size: int) -> None:
        """Count bytes between the head and the tail that were never fetched."""
        self.total += size

    def text(self) -> str:
        if not self.truncated:
            return (self._head + self._tail).decode("utf-8", "replace")
        # Neither cut leaves half a character behind.
        head = codecs.getincrementaldecoder("utf-8")("replace").decode(self._head)
        tail = self._tail[:3].lstrip(_CONTINUATION_BYTES) + self._tail[3:]
        return f"{head}\n[... {self.total - self.limit} bytes omitted ...]\n{tail.decode('utf-8', 'replace')}"
