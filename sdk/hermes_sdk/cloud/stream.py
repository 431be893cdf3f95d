"""A process in a cloud sandbox, as the stream that the shell runs on."""

import logging
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from hermes_sdk._awaiting import OrAsync, awaited
from hermes_sdk._waiting import Waiting
from hermes_sdk.cloud.service import Service, outside_the_loop
from hermes_sdk.errors import BackendError, Cancelled

HELD_SECONDS = 10
"""A connection that lasted this long was working, even if it brought nothing."""
PATIENCE_SECONDS = 300
"""For how long connections may fail without one that works."""
LONGEST_PAUSE = 2.0
CLOSE_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteProcess:
    """A process whose output can be read again from where it broke off. Its functions may be async.

    Attributes:
        follow: Yields the output until the process ends. After a failure it is called again, and must go on
            exactly where it stopped.
        send: Sends input, in one request.
        close_stdin: Ends the input.
        request_bytes: The most that `send` is given at once. The default leaves room for base64 in 1 MB.
    """

    follow: Callable[[], Iterable[bytes] | AsyncIterable[bytes] | OrAsync]
    send: Callable[[bytes], object]
    close_stdin: Callable[[], object]
    request_bytes: int = 512 * 1024


class ReconnectingStream:
    """A `Stream` that outlives cut connections, and never sends input twice. Return it from `start`.

    It gives up when the sandbox has stopped, or when no connection has worked for five minutes.

    Args:
        service: Tells a passing failure from a lasting one.
        process: The process.
        running: Asks the service whether the sandbox still runs.
    """

    def __init__(
        self, service: Service, process: RemoteProcess, running: Callable[[], Awaitable[bool] | bool]
    ) -> None:
        self._service = service
        self._process = process
        self._running = running
        self._closed = threading.Event()
        self._ended = threading.Event()
        self._output = self._follow()
        self.failure: BackendError | None = None
        """What ended the stream, for `diagnose`."""

    def write(self, data: bytes) -> None:
        """Sends input to the process.

        Args:
            data: The bytes, which may take several requests.
        """
        size = self._process.request_bytes
        try:
            for start in range(0, len(data), size):
                self._send(data[start : start + size])
        except BackendError as error:
            self.failure = error
            raise BrokenPipeError(error.message) from error

    def _send(self, chunk: bytes) -> None:
        self._service.call(lambda: self._process.send(chunk))

    def read(self) -> bytes:
        """Blocks until there is output. Empty at the end, and after a failure that lasts."""
        try:
            with self._service.typed_errors():
                if data := next(self._output, b""):
                    return data
        except BackendError as error:
            self.failure = error
        self._ended.set()
        return b""

    def _follow(self) -> Iterator[bytes]:
        """Services cut long connections, and SDKs give up after a few cuts with no output in between."""
        worked, pause = time.monotonic(), 0.0
        while True:
            began = time.monotonic()
            try:
                for data in filter(None, _pieces(awaited(self._process.follow()))):
                    yield data
                    worked, pause = time.monotonic(), 0.0
                return
            except Exception as cause:
                if time.monotonic() - began > HELD_SECONDS:
                    worked, pause = time.monotonic(), 0.0
                if (
                    self._service.failure_of(cause) not in ("rate", "outage")
                    or time.monotonic() - worked > PATIENCE_SECONDS
                    or self._closed.wait(pause)
                    or not self._service.call(self._running, repeatable=True)
                ):
                    raise
                pause = min(2 * pause or 0.1, LONGEST_PAUSE)

    def close(self) -> None:
        """Ends the process's input."""
        self._closed.set()
        try:
            with self._service.typed_errors():
                outside_the_loop(self._process.close_stdin)
        except BackendError as error:  # The shell has ended already, or ends with the sandbox's lease.
            log.debug("Closing the shell's input failed: %s", error.message)


def let_readers_finish(streams: Iterable[ReconnectingStream]) -> None:
    """An SDK that is closed under a half-read log prints a traceback."""
    deadline = time.monotonic() + CLOSE_SECONDS
    for stream in streams:
        if stream._closed.is_set():
            stream._ended.wait(max(deadline - time.monotonic(), 0))


def _pieces(output: Iterable[bytes] | AsyncIterable[bytes]) -> Iterator[bytes]:
    if not isinstance(output, AsyncIterable):
        yield from output
        return
    pieces = aiter(output)

    async def step() -> bytes | None:
        return await anext(pieces, None)

    try:
        while (piece := awaited(step())) is not None:
            yield piece
    except Cancelled:
        if isinstance(pieces, AsyncGenerator):  # It may rest at a `yield`, with its connection open.
            with suppress(Exception), Waiting():
                awaited(pieces.aclose(), CLOSE_SECONDS)
        raise
