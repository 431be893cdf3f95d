"""Sends a command's input as fast as the command reads it."""

import threading

from hermes_sdk._waiting import Task
from hermes_sdk.shell.live.supervisor import Supervisor
from hermes_sdk.shell.request import Request, unreadable_input
from hermes_sdk.shell.stream import StreamEnded

_PIECE = 1 << 21


class Feeder:
    """Has a thread, because the source may block. One piece is under way at a time."""

    def __init__(self, supervisor: Supervisor, request: Request, receipt: bytes) -> None:
        self._supervisor = supervisor
        self._request = request
        self._receipt = receipt
        self._room = threading.Semaphore()
        self._lock = threading.Lock()
        self._stopped = False
        self._task = Task(self._feed, "input")

    @property
    def error(self) -> BaseException | None:
        error = self._task.error
        return error if error is None or isinstance(error, StreamEnded) else unreadable_input(error)

    def _feed(self) -> None:
        for piece in self._request.input_pieces(_PIECE):
            self._room.acquire()
            with self._lock:
                if self._stopped:
                    return
                self._supervisor.feed(piece, self._receipt)
        with self._lock:
            if not self._stopped:
                self._supervisor.send(b"e")

    def acknowledge(self, receipt: bytes) -> None:
        if receipt == self._receipt:
            self._room.release()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._room.release()
