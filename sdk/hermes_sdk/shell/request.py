"""What an engine is asked to do, and what it answers."""

import io
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Literal, Protocol

from hermes_sdk.errors import FileError
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.state import ShellState, Variables

Input = str | bytes | IO[bytes]
Ending = Literal["exited", "timed_out", "cancelled"]

POLL_SECONDS = 0.05
"""How often a waiting engine looks at the clock and the cancel flag."""
STOP_SECONDS = 30.0
"""How long a sandbox may take over the engine's own work before it counts as lost."""


@dataclass(slots=True)
class Request:
    command: str
    timeout: float
    output: Capture
    cwd: str | None = None
    env: Mapping[str, str] | None = None
    stdin: Input | None = None
    cancel: threading.Event | None = None
    internal: bool = False

    def reason_to_stop(self, started_at: float) -> Ending | None:
        if self.cancel is not None and self.cancel.is_set():
            return "cancelled"
        return "timed_out" if time.monotonic() - started_at >= self.timeout else None

    def input_pieces(self, size: int) -> Iterator[bytes]:
        source = to_bytes(self.stdin) if isinstance(self.stdin, str) else self.stdin or b""
        file = io.BytesIO(source) if isinstance(source, bytes | bytearray) else source
        # read1 gives what a pipe has now, where read would wait for a whole piece.
        read = getattr(file, "read1", file.read)
        while piece := read(size):
            yield to_bytes(piece) if isinstance(piece, str) else piece


@dataclass(slots=True)
class Outcome:
    ending: Ending
    status: int | None = None
    """None when the command was stopped."""
    directory_gone: bool = False
    notice: str = ""


class Engine(Protocol):
    cwd: str

    @property
    def in_step(self) -> bool:
        """False when an exception left a command unfinished, so that the connection is of no more use."""

    def run(self, request: Request) -> Outcome: ...

    def state(self) -> ShellState | None:
        """None when the shell never got as far as its first directory."""

    def inject(self, variables: Variables) -> None:
        """Change the variables that the shell was given."""

    def close(self) -> None: ...


def no_such_directory(path: str) -> FileError:
    return FileError(
        f"The command did not run: the directory {path!r} does not exist, or cannot be entered.",
        hint="Create it, or choose another with `cwd` or the setting terminal.cwd.",
    )
