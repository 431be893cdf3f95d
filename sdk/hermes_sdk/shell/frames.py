"""Separates the engine's own messages from a command's output, on one stream of bytes."""

import os

OUTPUT = b""
"""The kind of an item that is no frame."""

Item = tuple[bytes, bytes]

_START, _END = b"\x1e", b"\x1f"
_LONGEST_FRAME = 1 << 16


def random_tag() -> str:
    return os.urandom(8).hex()


def new_command_id(mark: str) -> str:
    """A value for HERMES_COMMAND_ID, by which a command's processes are found."""
    return f"{mark}{random_tag()}."


class FrameReader:
    """A frame is 0x1E, the tag, one letter, a payload and 0x1F. The tag is random, so output holds none."""

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self._marker = _START + tag.encode()
        self._held = b""

    def feed(self, data: bytes) -> list[Item]:
        """The (kind, payload) items that `data` completes."""
        if self._held:
            data, self._held = self._held + data, b""
        if _START not in data:
            return [(OUTPUT, data)] if data else []
        output, *pieces = data.split(self._marker)
        items: list[Item] = []
        ended = _END
        for piece in pieces:
            if output:
                items.append((OUTPUT, output))
            frame, ended, output = piece.partition(_END)
            # A frame with no end before the next one was cut off with the process that relayed it.
            if ended:
                items.append((frame[:1], frame[1:]))
        if not ended:
            if len(pieces[-1]) < _LONGEST_FRAME:
                self._held = self._marker + pieces[-1]
        elif output:
            start = output.rfind(_START, -len(self._marker))
            if start >= 0 and self._marker.startswith(output[start:]):
                output, self._held = output[:start], output[start:]
            if output:
                items.append((OUTPUT, output))
        return items
