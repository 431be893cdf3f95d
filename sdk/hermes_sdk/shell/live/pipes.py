"""Reads and writes a worker's pipes directly, which spares the relay when the worker is on this host."""

import os
import select
from contextlib import suppress

from hermes_sdk import _forks
from hermes_sdk.shell.process import READ_SIZE, ProcessStream

_LAST = 2


class DirectPipes:
    """Does what the supervisor's `cat` does: each output pipe to its end in turn, and the keeper's last."""

    def __init__(self, stream: ProcessStream) -> None:
        self._stream = stream
        self._descriptors: list[int] = []
        self._polls: list[select.poll] = []
        self._current = self._empty_pipes = 0

    def open(self) -> None:
        self.close()
        for number, mode in ((3, os.O_RDONLY), (4, os.O_RDONLY), (6, os.O_RDONLY), (5, os.O_WRONLY)):
            descriptor = os.open(f"/proc/{self._stream.process.pid}/fd/{number}", mode | os.O_NONBLOCK)
            self._descriptors.append(_forks.keep_from_children(descriptor))
        for descriptor in self._descriptors[:3]:
            poll = select.poll()
            poll.register(descriptor, select.POLLIN)
            poll.register(self._stream.output, select.POLLIN)
            self._polls.append(poll)

    def request(self, data: bytes) -> None:
        os.write(self._descriptors[3], data)

    def receive(self, timeout: float) -> bytes:
        """Every system call hands the interpreter to another thread, so this makes as few as it can."""
        while ready := self._polls[self._current].poll(timeout * 1000):
            descriptor, events = ready[0]
            if descriptor == self._stream.output:
                return self._stream.receive(0)
            if events & select.POLLIN:
                self._empty_pipes = 0
                return os.read(descriptor, READ_SIZE)
            if self._current == _LAST:
                return self._stream.receive(timeout)
            self._empty_pipes += 1
            self._current = _LAST if self._empty_pipes > 2 else 1 - self._current
            with suppress(BlockingIOError):  # the next pipe's first frame is usually there already
                if data := os.read(self._descriptors[self._current], READ_SIZE):
                    self._empty_pipes = 0
                    return data
        return b""

    def close(self) -> None:
        while self._descriptors:
            os.close(_forks.forget(self._descriptors.pop()))
        self._polls.clear()
        self._current = self._empty_pipes = 0
