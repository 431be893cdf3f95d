"""The handles that `_run_bash` returns."""

import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from hermes_core.compat.modules.agent.memory_provider import spawn_context_thread
from hermes_sdk._waiting import Task


class ProcessHandle(Protocol):
    @property
    def stdout(self) -> Any: ...

    @property
    def returncode(self) -> int | None: ...

    def poll(self) -> int | None: ...

    def kill(self) -> None: ...

    def wait(self, timeout: float | None = None) -> int | None: ...


class _ThreadedProcessHandle:
    """Makes a blocking call look like a process."""

    def __init__(
        self, exec_fn: Callable[[], tuple[str | bytes, int]], cancel_fn: Callable[[], object] | None = None
    ) -> None:
        self.returncode: int | None = None
        self.error: Exception | None = None
        """What `exec_fn` raised. Its code 1 is then not the command's."""
        self._cancel = cancel_fn
        self._done = threading.Event()
        read_end, write_end = os.pipe()
        self.stdout = os.fdopen(read_end, encoding="utf-8", errors="replace")
        spawn_context_thread(self._run, name="hermes-exec", args=(exec_fn, write_end)).start()

    def poll(self) -> int | None:
        return self.wait(0)

    def wait(self, timeout: float | None = None) -> int | None:
        return self.returncode if self._done.wait(timeout) else None

    def kill(self) -> None:
        if self._cancel:
            self._cancel()

    def _run(self, exec_fn: Callable[[], tuple[str | bytes, int]], write_end: int) -> None:
        try:
            output, code = exec_fn()
            data, self.returncode = to_bytes(output or ""), int(code)
        except Exception as error:
            data, self.returncode, self.error = b"", 1, error
        # The reader leaves after a timeout.
        with suppress(BrokenPipeError), open(write_end, "wb") as pipe:
            pipe.write(data)
        self._done.set()


def _popen_bash(
    argv: Sequence[str], stdin_data: str | None = None, **popen_kwargs: Any
) -> "subprocess.Popen[str]":
    defaults: dict[str, Any] = {
        "stdin": subprocess.DEVNULL if stdin_data is None else subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "encoding": "utf-8",
        "errors": "replace",
    }
    process = subprocess.Popen(argv, **defaults | popen_kwargs)
    if stdin_data is not None:
        _pipe_stdin(process, stdin_data)
    return process


def _pipe_stdin(proc: "subprocess.Popen[Any]", data: str | bytes) -> None:
    """Writes from a thread, because the command may fill its output pipe before it reads."""

    def write(pipe: Any) -> None:
        with suppress(BrokenPipeError), pipe:  # a command need not read its input
            getattr(pipe, "buffer", pipe).write(to_bytes(data))

    Task(lambda: write(proc.stdin), "stdin")


def to_bytes(data: str | bytes) -> bytes:
    return data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data
