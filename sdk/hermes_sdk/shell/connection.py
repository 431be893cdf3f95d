"""A stream with a shell at its far end."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from hermes_sdk.errors import BackendUnavailable
from hermes_sdk.shell.frames import FrameReader, Item, random_tag
from hermes_sdk.shell.request import POLL_SECONDS
from hermes_sdk.shell.snippets import one_line
from hermes_sdk.shell.stream import Channel, StreamEnded

# One line with no quote, backslash or `!`, so that any login shell passes it on unchanged.
BOOT = "command -v bash >/dev/null && exec bash --norc -p -s; exec sh -s"
BOOT_AS_TEXT = (
    f'({BOOT}) | while piece=$(dd bs=49152 count=1 2>/dev/null | base64) && [ -n "$piece" ];'
    " do printf %s $piece; echo; done"
)
_CONNECT_SECONDS = 120


class Connection:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.frames = FrameReader(random_tag())
        self.write_lock = threading.RLock()

    def greet(self) -> tuple[bool, int]:
        """Whether the sandbox can run the live engine, and its shell's pid."""
        self.write(f"hs_tag={self.frames.tag}; {one_line('hello.sh')}\n".encode())
        engine, pid = self.expect(b"H", _CONNECT_SECONDS)[1].decode().split()
        if engine not in ("live", "oneshot"):
            raise BackendUnavailable(
                f"The sandbox has no `{engine}` on its PATH.",
                hint="Use an image with the POSIX tools; busybox is enough.",
            )
        return engine == "live", int(pid)

    def write(self, data: bytes) -> None:
        with self.write_lock:
            self.channel.write(data)

    def receive(self, timeout: float) -> list[Item]:
        return self.frames.feed(self.channel.receive(timeout))

    def items(self, seconds: float) -> Iterator[Item]:
        """All that arrives. The caller stops early, or the sandbox counts as lost."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            yield from self.receive(POLL_SECONDS)
        raise StreamEnded(f"no answer within {seconds:g} s")

    def expect(self, kinds: bytes, seconds: float) -> Item:
        """The next frame of one of these kinds. What came before it is noise."""
        return next(item for item in self.items(seconds) if item[0] and item[0] in kinds)

    def close(self, farewell: bytes = b"", seconds: float = 0) -> None:
        """Says farewell, and gives the shell that long to end its processes before the stream closes."""
        with suppress(StreamEnded):
            if farewell:
                self.write(farewell)
                self.expect(b"Q", seconds)
        self.channel.close()
