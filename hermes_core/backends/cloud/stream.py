"""A process in a cloud sandbox, as the stream that the shell runs on."""

import logging
import threading
import time
from collections.abc import Iterator

from hermes_core.backends.cloud.account import Account, Process, Sandbox, typed
from hermes_sdk import BackendError

# With base64 and JSON around it, this stays under the smallest limit on a request: Vercel's 1 MB.
REQUEST_BYTES = 512 * 1024
HELD_SECONDS = 10
"""A connection that lasted this long was working, even if it brought nothing."""
PATIENCE_SECONDS = 300
"""For how long connections may fail without one that works."""
LONGEST_PAUSE = 2.0

log = logging.getLogger(__name__)


class CloudStream:
    """Keeps the failure that ends it, so that the environment can say what happened."""

    def __init__(self, account: Account, sandbox: Sandbox, process: Process) -> None:
        self._account = account
        self._sandbox = sandbox
        self._process = process
        self._closed = threading.Event()
        self._output = self._follow()
        self.failure: BackendError | None = None

    def write(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), REQUEST_BYTES):
                self._send(data[start : start + REQUEST_BYTES])
        except BackendError as error:
            self.failure = error
            raise BrokenPipeError(error.message) from error

    def _send(self, chunk: bytes) -> None:
        # A rate limit refuses the input. After any other failure it may have arrived, and would run twice.
        self._account.call(lambda: self._process.send(chunk), retry=("rate",))

    def read(self) -> bytes:
        try:
            return next(self._output, b"")
        except BackendError as error:
            self.failure = error
            return b""

    def _follow(self) -> Iterator[bytes]:
        """Services cut long connections, and the SDKs give up after a few cuts with no output in between."""
        worked, pause = time.monotonic(), 0.0
        while True:
            began = time.monotonic()
            try:
                for data in filter(None, self._process.follow()):
                    yield data
                    worked, pause = time.monotonic(), 0.0
                return
            except Exception as cause:
                if not (failure := self._account.classify(cause)):
                    raise
                if time.monotonic() - began > HELD_SECONDS:
                    worked, pause = time.monotonic(), 0.0
                if (
                    failure not in ("rate", "outage")
                    or time.monotonic() - worked > PATIENCE_SECONDS
                    or self._closed.wait(pause)
                    or not self._account.call(self._sandbox.running)
                ):
                    raise typed(failure, self._account.vendor, cause) from cause
                pause = min(2 * pause or 0.1, LONGEST_PAUSE)

    def close(self) -> None:
        self._closed.set()
        try:
            self._account.call(self._process.close_stdin, retry=())
        except BackendError as error:  # The shell has ended already, or ends with the sandbox's lease.
            log.debug("Closing the shell's input failed: %s", error.message)
