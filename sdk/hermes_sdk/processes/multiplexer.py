"""The host's side of scripts/multiplexer.pl: many processes over one stream, each with flow control.

A frame is a letter, the child's number and the payload's length in 8 hex digits each, and the payload.

To the sandbox: W how to sweep, O open, T connect to a port, L listen, P accept one connection, I input,
C close the input, A credit for output, S start a sweep of another child, K kill the group or drop the
connection, F forget, Q quit.
From it: 1 and 2 output, A credit for input, X exit code or how a connection failed, E end of the output,
N could not start, Q done.
"""

import binascii
import itertools
import queue
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from shlex import quote

from hermes_sdk._waiting import Task, poll_seconds
from hermes_sdk.errors import QuotaError
from hermes_sdk.shell.connection import Connection, no_room_for_processes
from hermes_sdk.shell.frames import Item
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import STOP_SECONDS
from hermes_sdk.shell.snippets import script, sweep_script
from hermes_sdk.shell.stream import StreamEnded

PIECE = 1 << 18
_INPUT_WINDOW, _OUTPUT_WINDOW = 4 << 20, 2 << 20
_PORT_WINDOW = 1 << 19
_FRAME_COST = 100
"""What a frame takes of its window beside its payload, so that tiny frames cannot fill the host's memory."""
_HEADER = re.compile(rb"([12AXENQ])([0-9a-f]{8})(000[01][0-9a-f]{4})")
_HEADER_SIZE = 17


def boot_code(text_only: bool) -> str:
    """Replaces the shell that reads it with the multiplexer, if the sandbox has perl."""
    program = quote(script("multiplexer.pl"))
    return (
        "hermes_has_room 4 || { printf '\\036%sHfull 0 full\\037' \"$hs_tag\"; exit; }; "
        "hs_below=$hs_engine; hermes_has_room 5 || hs_below=full; "  # a shell below it is one process more
        f"perl -MFcntl -e1 2>/dev/null && PERL_BADLANG=${{PERL_BADLANG-00}} HERMES_MULTIPLEXER={program} "
        "exec perl -e 'eval delete $ENV{HERMES_MULTIPLEXER}' "
        f'"$hs_tag" {text_only:d} {_INPUT_WINDOW} {_OUTPUT_WINDOW} {_FRAME_COST} $hs_below; '
    )


class Multiplexer:
    def __init__(self, connection: Connection, mark: str, text_only: bool) -> None:
        self.mark = mark
        self.engine = connection.engine
        """What a shell below it would have answered when it started."""
        self.end: StreamEnded | None = None
        self._connection = connection
        self._text_only = text_only
        self._numbers = itertools.count(1)
        self._children: dict[int, Child] = {}
        sweep = f'{sweep_script()}hermes_sweep "$@"; printf Q%016d 0'
        self.send(0, (b"W", f"{mark}\0{sweep}".encode()))
        self._reader = Task(self._read, "multiplexer")

    def open(self, argv: Sequence[str], command_id: str = "", setup: str = "", *then: Item) -> "Child":
        """Starts a child. The frames in `then` go with it, which saves a round trip."""
        return self._start((b"O", to_bytes("\0".join((command_id, setup, *argv)))), *then)

    def connect(self, port: int) -> "Child":
        """Connects to a port on the sandbox's loopback."""
        return self._start_socket(b"T", port)

    def listen(self, port: int) -> "Child":
        """Listens on the sandbox's loopback, at that port if it is free. The first frame says where."""
        return self._start_socket(b"L", port)

    def accept(self, listener: "Child") -> "Child":
        """The listener's next connection, whose first frame says that it has come."""
        return self._start_socket(b"P", listener.number)

    def sweep(self, target: "Child") -> "Child":
        """Starts a child that ends another, with all that it started."""
        return self._start((b"S", b"%d" % target.number))

    def send(self, number: int, *frames: Item) -> None:
        self.require_open()
        pieces = []
        for kind, payload in frames:
            payload = binascii.b2a_base64(payload) if self._text_only else payload
            pieces += [b"%b%08x%08x" % (kind, number, len(payload)), payload]
        try:
            self._connection.write(b"".join(pieces))
        except BaseException as error:  # after half a frame, the two ends no longer agree
            self._fail(error if isinstance(error, StreamEnded) else StreamEnded("a write was interrupted"))
            raise

    def forget(self, child: "Child") -> None:
        if self._children.pop(child.number, None):
            with suppress(StreamEnded):
                self.send(child.number, (b"F", b""))

    def require_open(self) -> None:
        if self.end:
            raise StreamEnded(self.end.detail, self.end.cause)

    def close(self) -> None:
        with suppress(StreamEnded):
            self.send(0, (b"Q", b""))
            self._reader.finished.wait(STOP_SECONDS / 3)
        self._fail(StreamEnded("it was closed"))
        self._reader.finished.wait()
        self._connection.close()

    def _start_socket(self, kind: bytes, number: int) -> "Child":
        child = Child(self, next(self._numbers), _PORT_WINDOW, _PORT_WINDOW, overrun=PIECE)
        return self._start((kind, b"%d %d" % (number, _PORT_WINDOW)), child=child)

    def _start(self, *frames: Item, child: "Child | None" = None) -> "Child":
        # A process's last output may overrun its window by what its pipes hold.
        child = child or Child(self, next(self._numbers), _INPUT_WINDOW, _OUTPUT_WINDOW, 3 * _OUTPUT_WINDOW)
        self._children[child.number] = child
        self.send(child.number, *frames)
        return child

    def _fail(self, end: StreamEnded) -> None:
        self.end = self.end or end
        for child in list(self._children.values()):
            child.deliver(b"", b"")

    def _read(self) -> None:
        data = b""
        try:
            while not self.end:
                data = self._dispatch(data + self._connection.channel.receive(5 * poll_seconds()))
        except Exception as error:
            self._fail(error if isinstance(error, StreamEnded) else StreamEnded(str(error)))

    def _dispatch(self, data: bytes) -> bytes:
        """Hands out the whole frames, and returns the rest."""
        start = 0
        while len(data) - start >= _HEADER_SIZE:
            header = _HEADER.match(data, start)
            if not header:
                raise StreamEnded("the stream damaged the data that it carried")
            end = header.end() + int(header[3], 16)
            if end > len(data):
                break
            if header[1] == b"Q":
                raise StreamEnded
            if child := self._children.get(int(header[2], 16)):
                child.deliver(header[1], data[header.end() : end])
            start = end
        return data[start:]


class Child:
    """One process or connection below the multiplexer. It is also a `Channel`, so a shell can run in it."""

    def __init__(self, multiplexer: Multiplexer, number: int, room: int, window: int, overrun: int) -> None:
        self.number = number
        self._window = window
        self._longest_backlog = window + overrun
        self._multiplexer = multiplexer
        self._frames: queue.SimpleQueue[Item] = queue.SimpleQueue()
        self._delivered = self._taken = self._credited = 0
        self._room = room
        self._credit = threading.Condition()
        self._over = False
        self._errors = b""

    def deliver(self, kind: bytes, payload: bytes) -> None:
        """Called by the reading thread, which must never wait for one child. No kind means the end."""
        if kind in b"AXN":
            with self._credit:
                self._room += int(payload) if kind == b"A" else 0
                self._over |= kind != b"A"
                self._credit.notify_all()
        if kind != b"A":
            self._delivered += len(payload) + _FRAME_COST
            self._frames.put((kind, payload))
        if kind and self._delivered - self._taken > self._longest_backlog:
            raise StreamEnded("the sandbox sent more than it was asked for")

    def next_frame(self, timeout: float) -> Item | None:
        try:
            kind, payload = self._frames.get(timeout=timeout)
        except queue.Empty:
            kind = b""
        if not kind:
            self._multiplexer.require_open()
            return None
        if kind == b"N":
            raise _could_not_start(payload.decode("utf-8", "replace"))
        self._taken += len(payload) + _FRAME_COST
        if (owed := self._taken - self._credited) >= self._window // 4:
            self._credited = self._taken
            self.send(b"A", b"%d" % owed)
        return kind, payload

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        self._multiplexer.send(self.number, (kind, payload))

    def feed(self, piece: bytes, timeout: float | None = None) -> bool:
        """Sends input once the process has room for it. False when it has ended, or took too long."""
        with self._credit:
            if not self._credit.wait_for(lambda: self._over or self._room > 0, timeout) or self._over:
                return False
            self._room -= len(piece)
        self.send(b"I", piece)
        return True

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), PIECE):
            if not self.feed(data[start : start + PIECE], 2 * STOP_SECONDS):
                raise self._ended()

    def receive(self, timeout: float) -> bytes:
        kind, payload = self.next_frame(timeout) or (b"1", b"")
        if kind == b"1":
            return payload
        if kind == b"2":
            self._errors = (self._errors + payload)[-4096:]
            return b""
        self._frames.put((kind, payload))
        raise self._ended()

    def close(self) -> None:
        """Ends its input, and leaves it to itself."""
        self.deliver(b"", b"")
        self._multiplexer.forget(self)

    def _ended(self) -> StreamEnded:
        self._multiplexer.require_open()
        return StreamEnded(self._errors.decode("utf-8", "replace").strip())


def _could_not_start(reason: str) -> QuotaError:
    if "temporarily unavailable" in reason:
        return no_room_for_processes()
    return QuotaError(f"The sandbox could not start a process: {reason}.", hint="Run fewer at once.")
