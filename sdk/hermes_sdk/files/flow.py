"""The bulk of a large file through one process, so that neither end waits for the other between pieces.

The process is followed on another thread. The caller's code, such as a callback, stays on the caller's.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, cast

from hermes_sdk._waiting import Task, cancel_of, poll_seconds
from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.files.remote import output_of, script_request
from hermes_sdk.shell.capture import Capture

BLOCK = 1 << 18
_BACKLOG = 8 * BLOCK
_KEPT = 4096
"""Of each output stream, which is enough for an error's message."""


class Flow:
    """One run of a script, with the arguments of `run_script`. Use it where the runtime `streams`."""

    def __init__(
        self, environment: ShellEnvironment, action: str, script: str, user: str | None, **words: object
    ) -> None:
        self._request = request = script_request(script, **words)
        self._run = lambda: output_of(environment, action, request, user)
        self._cancel = cancel_of(None)
        self._parts: deque[bytes] = deque()
        self._size = 0
        self._closed = False
        self._changed = threading.Condition()

    def send(self, blocks: Iterable[bytes]) -> None:
        """Gives the script its input, for as long as it runs."""
        self._request.stdin = cast(IO[bytes], self)
        with self._running():
            all(map(self._put, blocks))

    def receive(self, take: Callable[[bytes], object]) -> None:
        """Calls `take` with each block of the script's output."""
        self._request.output = Capture(_KEPT, lambda part: self._put(part, for_the_caller=True))
        with self._running():
            while block := self._take(BLOCK):
                take(block)

    def read(self, size: int) -> bytes:
        """The script's input, as a file."""
        return self._take(size, for_the_caller=True)

    @contextmanager
    def _running(self) -> Iterator[None]:
        process = Task(self._run, "transfer", cancel=self._cancel, then=lambda _: self._close())
        try:
            yield
            self._close()
            process.finished.wait()
        except BaseException:
            self._cancel.set()
            self._close()
            process.finished.wait()
            raise
        process.result()

    def _put(self, part: bytes, *, for_the_caller: bool = False) -> bool:
        with self._changed:
            self._wait(lambda: self._size < _BACKLOG, for_the_caller)
            if self._closed:
                return False
            self._parts.append(part)
            self._size += len(part)
            if self._size >= BLOCK:
                self._changed.notify()
            return True

    def _take(self, size: int, *, for_the_caller: bool = False) -> bytes:
        """Whole parts of about `size` bytes together. Empty at the end."""
        parts = []
        with self._changed:
            self._wait(lambda: self._size >= BLOCK, for_the_caller)
            while self._parts and size > 0:
                parts.append(self._parts.popleft())
                size -= len(parts[-1])
                self._size -= len(parts[-1])
            self._changed.notify()
        return b"".join(parts)

    def _wait(self, ready: Callable[[], bool], for_the_caller: bool) -> None:
        """The time limit is for a sandbox that stalls, so it starts anew when the wait is for the caller."""
        while True:
            if for_the_caller:
                self._request.start_clock()
            if self._request.cancel.is_set():
                self._closed = True
            if self._changed.wait_for(lambda: self._closed or ready(), poll_seconds()):
                return

    def _close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
