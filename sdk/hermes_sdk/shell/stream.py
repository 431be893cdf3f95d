"""A byte stream into a sandbox, whether a host process or a vendor's connection carries it."""

import binascii
import queue
import threading
from contextlib import suppress
from typing import Protocol

from hermes_sdk._awaiting import OrAsync, awaited
from hermes_sdk._waiting import Task, Waiting
from hermes_sdk.errors import BackendError

_STALL_SECONDS = 60


class Stream(Protocol):
    """A process in the sandbox with stdin and stdout open. `read` has a thread of its own.

    Each method may be `async def`.
    """

    def write(self, data: bytes) -> OrAsync:
        """Sends input to the process.

        Args:
            data: The bytes, all of which must be sent.
        """

    def read(self) -> bytes | OrAsync:
        """Blocks until there is output. Empty at the end."""

    def close(self) -> OrAsync:
        """Ends the process's input, and frees the connection."""


class StreamEnded(Exception):
    """`detail` is the client's last words, and `cause` the vendor's typed error if there was one."""

    def __init__(self, detail: str = "", cause: BackendError | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.cause = cause
        self.may_have_run = False


class Channel(Protocol):
    """A stream as the engines need it. Both directions raise `StreamEnded`."""

    def write(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """Empty when nothing arrived in time."""

    def close(self) -> None: ...


def _ended(error: Exception) -> StreamEnded:
    return StreamEnded(str(error) or type(error).__name__, error if isinstance(error, BackendError) else None)


class PumpedChannel:
    """Gives a blocking stream a timeout. The queue is short, so a fast command waits for its reader."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._queue: queue.Queue[bytes | StreamEnded] = queue.Queue(8)
        self._end: StreamEnded | None = None
        self._closed = False
        self._stop_reading = threading.Event()
        Task(self._pump, "stream", cancel=self._stop_reading)

    def _pump(self) -> None:
        try:
            while data := awaited(self._stream.read()):
                self._put(data)
            self._put(StreamEnded())
        except Exception as error:
            self._put(_ended(error))

    def _put(self, item: bytes | StreamEnded) -> None:
        while not self._closed:
            with suppress(queue.Full):
                return self._queue.put(item, timeout=0.1)
        return None

    def write(self, data: bytes) -> None:
        try:
            with Waiting():  # half a message would put the shell out of step
                awaited(self._stream.write(data), _STALL_SECONDS)
        except Exception as error:
            raise _ended(error) from error

    def receive(self, timeout: float) -> bytes:
        try:
            item = self._end or self._queue.get(timeout=timeout)
        except queue.Empty:
            return b""
        if isinstance(item, StreamEnded):
            self._end = item
            raise item
        return item

    def close(self) -> None:
        self._closed = True
        try:
            with Waiting():
                awaited(self._stream.close(), _STALL_SECONDS)
        finally:
            self._stop_reading.set()


class Base64Channel:
    """Decodes output that the sandbox sends as lines of base64."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._partial = b""

    def write(self, data: bytes) -> None:
        self._channel.write(data)

    def receive(self, timeout: float) -> bytes:
        *lines, self._partial = (self._partial + self._channel.receive(timeout)).split(b"\n")
        pieces = []
        for line in lines:
            with suppress(binascii.Error):  # a banner
                pieces.append(binascii.a2b_base64(line.strip(), strict_mode=True))
        return b"".join(pieces)

    def close(self) -> None:
        self._channel.close()
