"""Keeps a slow `on_output` from holding up a timeout, a cancel or a shutdown."""

import threading
from collections import deque
from collections.abc import Callable

from hermes_sdk._waiting import Task, poll_seconds
from hermes_sdk.shell.request import Outcome, Request

_BACKLOG = 1 << 20
"""With this much unheard, the command waits for its listener."""
_LAST_WORDS = 32 << 20
"""How much is kept of what it prints while it is being stopped."""


class Listening:
    """The listener stays on the caller's thread, and the command moves to another."""

    def __init__(self, request: Request, listener: Callable[[bytes], object]) -> None:
        self._request = request
        self._listener = listener
        self._pieces: deque[bytes] = deque()
        self._size = self._missed = 0
        self._changed = threading.Condition()

    def run(self, command: Callable[[], Outcome]) -> Outcome:
        self._request.output.listener = self._keep
        task = Task(command, "command", then=lambda _: self._add(b""))
        try:
            while piece := self._next():
                self._listener(piece)
        except BaseException:
            self._request.cancel.set()
            task.finished.wait()
            raise
        outcome = task.result()
        if self._missed:
            outcome.notices.append(f"on_output was too slow, and missed the last {self._missed} bytes.")
        return outcome

    def _keep(self, piece: bytes) -> None:
        with self._changed:
            while self._size > _BACKLOG and not self._request.reason_to_stop():
                self._changed.wait(poll_seconds())
            if self._missed or self._size > _LAST_WORDS:
                self._missed += len(piece)
            elif piece:
                self._add(piece)

    def _add(self, piece: bytes) -> None:
        with self._changed:
            self._pieces.append(piece)
            self._size += len(piece)
            self._changed.notify()

    def _next(self) -> bytes:
        """Empty at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._pieces)
            piece = self._pieces.popleft()
            self._size -= len(piece)
            self._changed.notify()
            return piece
