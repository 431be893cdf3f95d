"""A stream that a process on the host carries: a shell, or a vendor's command-line client."""

import fcntl
import os
import select
import signal
import subprocess
import threading
import time
from contextlib import suppress
from typing import Any

from hermes_sdk import _forks
from hermes_sdk.shell.stream import StreamEnded

READ_SIZE = 1 << 16
_BULK, _WIDE_PIPE = 1 << 18, 1 << 20
_STALL_SECONDS = 60
_EXIT_SECONDS = 10


class ProcessStream:
    """Both a `Stream` and a `Channel`."""

    def __init__(self, process: "subprocess.Popen[Any]") -> None:
        if process.stdin is None or process.stdout is None:
            raise ValueError("start() must return a process whose stdin and stdout are pipes")
        self.process = process
        self.output = process.stdout.fileno()
        self._input = _forks.keep_from_children(process.stdin.fileno())
        self._errors = b""
        self._poll = select.poll()
        self._closing = threading.Lock()
        """A writer may find the stream ended while another thread closes it."""
        os.set_blocking(self._input, False)
        for pipe in filter(None, (process.stdout, process.stderr)):
            self._poll.register(_forks.keep_from_children(pipe.fileno()), select.POLLIN)

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(descriptor := self._input, rest) :]
            except BlockingIOError:
                if len(data) >= _BULK and hasattr(fcntl, "F_SETPIPE_SZ"):
                    with suppress(OSError):  # only for bulk: a user's pipes share a limited amount of memory
                        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _WIDE_PIPE)
                writable = select.poll()
                writable.register(descriptor, select.POLLOUT)
                if not writable.poll(_STALL_SECONDS * 1000):
                    raise StreamEnded(f"it accepted nothing for {_STALL_SECONDS} s") from None
            except OSError:
                raise self._ended() from None

    def receive(self, timeout: float) -> bytes:
        for descriptor, _ in self._poll.poll(timeout * 1000):
            data = os.read(descriptor, READ_SIZE)
            if descriptor == self.output:
                if not data:
                    raise self._ended()
                return data
            self._errors = (self._errors + data)[-4096:]
            if not data:
                self._poll.unregister(descriptor)
        return b""

    def read(self) -> bytes:
        with suppress(StreamEnded):
            while not (data := self.receive(60)):
                pass
            return data
        return b""

    def _ended(self) -> StreamEnded:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        with self._closing, suppress(BlockingIOError):
            if self.process.stderr and not self.process.stderr.closed:
                os.set_blocking(self.process.stderr.fileno(), False)
                self._errors += os.read(self.process.stderr.fileno(), READ_SIZE)
        return StreamEnded(self._errors[-4096:].decode("utf-8", "replace").strip())

    def close(self) -> None:
        """The end of its input tells the shell to clean up. A client that takes too long is killed."""
        assert self.process.stdin is not None
        if self.process.stdin.closed:
            return
        _forks.forget(self._input)
        self._input = -1
        self.process.stdin.close()
        deadline = time.monotonic() + _EXIT_SECONDS
        with suppress(StreamEnded):
            while self.process.poll() is None and time.monotonic() < deadline:
                self.receive(0.05)
        if self.process.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
        self.process.wait()
        with self._closing:
            for pipe in filter(None, (self.process.stdout, self.process.stderr)):
                _forks.forget(pipe.fileno())
                pipe.close()
