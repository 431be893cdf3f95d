"""A stream with a shell at its far end."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from hermes_sdk._waiting import poll_seconds, raise_if_cancelled
from hermes_sdk.errors import BackendUnavailable
from hermes_sdk.host import no_room_for_processes as no_room_for_processes
from hermes_sdk.shell.frames import OUTPUT, FrameReader, Item, random_tag
from hermes_sdk.shell.snippets import one_line
from hermes_sdk.shell.stream import Channel, StreamEnded

# One line with no quote, backslash or `!`, so that any login shell passes it on unchanged.
BOOT = "command -v bash >/dev/null && exec bash --norc -p -s; exec sh -s"
BOOT_AS_TEXT = (
    f'({BOOT}) | while piece=$(dd bs=49152 count=1 2>/dev/null | base64) && [ -n "$piece" ];'
    " do printf %s $piece; echo; done"
)
_CONNECT_SECONDS = 120
_ANSWER = r"""printf '\036%sH%s %s %s\037' "$hs_tag" $hs_engine $$ $hs_engine"""


class Connection:
    def __init__(self, channel: Channel, on_close: Callable[[], object] = lambda: None) -> None:
        self.channel = channel
        self.frames = FrameReader(random_tag())
        self.write_lock = threading.RLock()
        self.program = ""
        """What answered the greeting: `live`, `oneshot` or `multiplexer`."""
        self.engine = ""
        """What a shell would have answered."""
        self.pid = 0
        self._held = b""
        self._on_close = on_close

    def greet(self, first: str = "") -> None:
        """Asks what the sandbox can run. The code `first` may replace the shell, and answer in its place."""
        self.write(self._greeting(f"{one_line('room.sh')} {one_line('hello.sh')} {first}{_ANSWER}"))
        deadline, answers, said = time.monotonic() + _CONNECT_SECONDS, list[bytes](), b""
        while not answers:
            raise_if_cancelled()
            if time.monotonic() > deadline:
                raise StreamEnded(f"no answer within {_CONNECT_SECONDS} s")
            try:
                items = self.receive(poll_seconds())
            except StreamEnded as ended:  # `docker exec` says on stdout why it could not start
                ended.detail = ended.detail or said.decode("utf-8", "replace").strip()
                raise
            answers = [payload for kind, payload in items if kind == b"H"]
            said = (said + b"".join(payload for kind, payload in items if kind == OUTPUT))[-1000:]
        self.program, pid, self.engine = answers[0].decode().split()
        self.pid = int(pid)
        if self.program == "full":
            raise no_room_for_processes()
        if self.program not in ("live", "oneshot", "multiplexer"):
            raise BackendUnavailable(
                f"The sandbox has no `{self.program}` on its PATH.",
                hint="Use an image with the POSIX tools; busybox is enough.",
            )

    def take_as_live(self) -> None:
        """In place of `greet`, where the answer is known."""
        self.program = self.engine = "live"
        self.hold(self._greeting(""))

    def _greeting(self, code: str) -> bytes:
        return f"hs_tag={self.frames.tag}; {one_line('pipe.bash')} {code}\n".encode()

    def hold(self, data: bytes) -> None:
        """Sends it with the next write. For some services each write is a round trip."""
        self._held += data

    def write(self, data: bytes) -> None:
        with self.write_lock:
            held, self._held = self._held, b""
            self.channel.write(held + data)

    def receive(self, timeout: float) -> list[Item]:
        return self.frames.feed(self.channel.receive(timeout))

    def items(self, seconds: float) -> Iterator[Item]:
        """All that arrives. The caller stops early, or the sandbox counts as lost."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            yield from self.receive(poll_seconds())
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
        try:
            self.channel.close()
        finally:
            self._on_close()
