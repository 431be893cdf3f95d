"""Sends a command's input as fast as the command reads it."""

import threading

from hermes_sdk.errors import FileError
from hermes_sdk.shell.live.supervisor import Supervisor
from hermes_sdk.shell.request import Request
from hermes_sdk.shell.stream import StreamEnded

_PIECE = 1 << 21


class Feeder:
    """Has a thread, because the source may block. One piece is under way at a time."""

    def __init__(self, supervisor: Supervisor, request: Request, receipt: bytes) -> None:
        self.error: Exception | None = None
        self._supervisor = supervisor
        self._request = request
        self._receipt = receipt
        self._room = threading.Semaphore()
        self._lock = threading.Lock()
        self._stopped = False
        threading.Thread(target=self._feed, name="hermes-input", daemon=True).start()

    def _feed(self) -> None:
        try:
            for piece in self._request.input_pieces(_PIECE):
                self._room.acquire()
                with self._lock:
                    if self._stopped:
                        return
                    self._supervisor.feed(piece, self._receipt)
            with self._lock:
                if not self._stopped:
                    self._supervisor.send(b"e")
        except StreamEnded as error:
            self.error = error
        except Exception as error:
            # The input stays open: a command must not take half of it for the whole.
            self.error = FileError(f"The command was stopped, because its input could not be read: {error}")

    def acknowledge(self, receipt: bytes) -> None:
        if receipt == self._receipt:
            self._room.release()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._room.release()
