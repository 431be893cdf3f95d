"""A process in a cloud sandbox, as the stream that the shell runs on."""

import logging

from hermes_core.backends.cloud.account import Account, Process
from hermes_sdk import BackendError

# With base64 and JSON around it, this stays under the smallest limit on a request: Vercel's 1 MB.
REQUEST_BYTES = 512 * 1024

log = logging.getLogger(__name__)


class CloudStream:
    """Ends at the first failure and keeps it, so that the environment can say what happened."""

    def __init__(self, account: Account, process: Process) -> None:
        self._account = account
        self._process = process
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
            return self._account.call(lambda: next(filter(None, self._process.output), b""), retry=())
        except BackendError as error:
            self.failure = error
            return b""

    def close(self) -> None:
        try:
            self._account.call(self._process.close_stdin, retry=())
        except BackendError as error:  # The shell has ended already, or ends with the sandbox's lease.
            log.debug("Closing the shell's input failed: %s", error.message)
