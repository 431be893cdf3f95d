"""Waits for a process handle of a plugin's own making, without ever waiting longer than the timeout."""

import os
import select
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hermes_sdk import ConnectionLost, HermesError
from hermes_sdk._waiting import Task
from hermes_sdk.shell.quoting import to_bytes, to_text

if TYPE_CHECKING:  # importing its package imports this module
    from hermes_core.compat.modules.tools.environments.base_output import ProcessHandle

LINGER_SECONDS = 0.1
"""How long to wait for output once the command has ended. A background job may keep the pipe open."""


def within(seconds: float, call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The result of `call`, or that of a timeout if it blocks for longer."""
    task = Task(call, "command")
    return task.result() if task.finished.wait(seconds) else _timed_out("")


def collect(
    process: "ProcessHandle", timeout: float, kill: "Callable[[ProcessHandle], object]", limit: int | None
) -> dict[str, Any]:
    """With a `limit`, keeps the head and the tail of the output."""
    reader = _Reader(process.stdout, limit)
    deadline, pause = time.monotonic() + timeout, 0.0005
    while (code := process.poll()) is None and time.monotonic() < deadline:
        (time.sleep if reader.task.finished.is_set() else reader.task.finished.wait)(pause)
        pause = min(pause * 1.5, 0.05)
    if code is None:
        kill(process)
    output = reader.finish()
    if code is None:
        process.poll()  # reaps it
        return _timed_out(output)
    error = getattr(process, "error", None) or reader.task.error
    if isinstance(error, HermesError):
        raise error
    if isinstance(error, Exception):
        raise ConnectionLost(
            f"The backend failed: {type(error).__name__}: {error}", may_have_run=True
        ) from error
    return {"output": output, "returncode": code}


def _timed_out(output: str) -> dict[str, Any]:
    return {"output": output, "returncode": 124, "hermes_timed_out": True}


class _Reader:
    def __init__(self, stdout: Any, limit: int | None) -> None:
        self._stdout, self._limit = stdout, limit
        self._data = bytearray()
        self._dropped = 0
        self._ended = threading.Event()
        self.task = Task(self._read, "output")

    def _read(self) -> None:
        for chunk in self._chunks():
            self._data += to_bytes(chunk) if isinstance(chunk, str) else chunk
            if self._limit and (excess := len(self._data) - self._limit) > 0:
                del self._data[self._limit // 2 : self._limit // 2 + excess]
                self._dropped += excess

    def finish(self) -> str:
        self._ended.set()
        self.task.finished.wait(1.5)
        data = bytes(self._data)
        if self._limit and self._dropped:
            half = self._limit // 2
            data = b"%b\n[%d bytes left out]\n%b" % (data[:half], self._dropped, data[half:])
        return to_text(data)

    def _chunks(self) -> Iterator[str | bytes]:
        try:
            descriptor = self._stdout.fileno()
        except (AttributeError, OSError):
            yield from self._stdout or ()
            return
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        # All that the command wrote is in the pipe when it ends, and a pipe holds at most 1 MiB.
        reads_left = 32
        with self._stdout:
            while reads_left:
                ended = self._ended.is_set()
                if poller.poll(LINGER_SECONDS * 1000):
                    if not (chunk := os.read(descriptor, 1 << 20)):
                        return
                    yield chunk
                elif ended:
                    return
                reads_left -= ended
