"""What an engine is asked to do, and what it answers."""

import errno
import io
import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Literal, Protocol

from hermes_sdk._waiting import Cancel, cancel_of
from hermes_sdk.errors import FileError, InputError, file_error
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.state import ShellState, Variables, is_variable_name, without_automatic

Input = str | bytes | IO[bytes]
Ending = Literal["exited", "timed_out", "cancelled"]

MAX_COMMAND_CHARACTERS = 16_000_000
DEFAULT_MAX_OUTPUT = 1_000_000
STOP_SECONDS = 30.0
"""How long a sandbox may take over the engine's own work before it counts as lost."""
_USER = re.compile(r"\w[\w.@-]*", re.ASCII)
_STOPPED_CODES = {"timed_out": 124, "cancelled": 130}


@dataclass(slots=True)
class Request:
    """A command for the shell, or with `errors` a process beside it."""

    command: str
    timeout: float
    output: Capture
    cwd: str | None = None
    env: Mapping[str, str] | None = None
    stdin: Input | None = None
    cancel: Cancel = field(default_factory=Cancel)
    internal: bool = False
    """Our own work, which leaves `$?`, the saved state and the notices alone."""
    errors: Capture | None = None
    user: str | None = None
    like_shell: bool = False
    """The process also gets the shell's plain variables, functions, aliases and options."""
    deadline: float = math.inf
    """Set while it runs. Waiting for a connection or a turn does not count."""

    @classmethod
    def checked(
        cls,
        command: str,
        timeout: float,
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Input | None = None,
        cancel: threading.Event | None = None,
        max_output: int = DEFAULT_MAX_OUTPUT,
        on_output: Callable[[bytes], object] | None = None,
    ) -> "Request":
        """Raises `InputError` for any argument that is wrong."""
        _check_text(command, cwd)
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < 1e9:
            raise InputError(f"The timeout must be a number of seconds above 0, not {timeout!r}.")
        if not isinstance(max_output, int) or max_output < 0:
            raise InputError(f"max_output must be a number of bytes, not {max_output!r}.")
        if not (stdin is None or isinstance(stdin, str | bytes | bytearray) or hasattr(stdin, "read")):
            raise InputError(f"Input cannot be a {type(stdin).__name__}.", hint="Pass text, bytes or a file.")
        variables = checked_variables(env) if env else None
        return cls(command, timeout, Capture(max_output, on_output), cwd, variables, stdin, cancel_of(cancel))

    def as_process(self, user: str | None = None) -> "Request":
        """The same request, for a process beside the shell."""
        if user is not None and not (isinstance(user, str) and _USER.fullmatch(user)):
            raise InputError(f"{user!r} is not a user.", hint="Give a name, or a user id as a string.")
        self.errors, self.user = Capture(self.output.limit), user
        return self

    def start_clock(self) -> None:
        self.deadline = time.monotonic() + self.timeout

    def reason_to_stop(self) -> Ending | None:
        if self.cancel.is_set():
            return "cancelled"
        return "timed_out" if time.monotonic() >= self.deadline else None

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
    """None when it was stopped."""
    notices: list[str] = field(default_factory=list)
    begun: bool = True
    """False when its set-up failed, as for a missing directory."""
    state: bytes = b""
    """The file that scripts/command.sh leaves."""

    @property
    def exit_code(self) -> int:
        code = _STOPPED_CODES.get(self.ending, self.status)
        assert code is not None
        return code


class Engine(Protocol):
    """A shell that keeps its state from one command to the next."""

    cwd: str

    @property
    def in_step(self) -> bool:
        """False when an exception left a command unfinished, so that the connection is of no more use."""

    def run(self, request: Request) -> Outcome: ...

    def state(self) -> ShellState | None:
        """As of the last command, from any thread. None before the shell has entered its first directory."""

    def losses(self) -> list[str]:
        """Notices of what a new shell with that state would lack."""

    def inject(self, variables: Variables) -> None:
        """Change the variables that the shell was given."""

    def close(self) -> None: ...


class Runner(Protocol):
    """Starts a new shell in the sandbox, has it run `setup` and the request, and brings the output back."""

    @property
    def mark(self) -> str:
        """The start of HERMES_COMMAND_ID in all that it starts."""

    @property
    def in_step(self) -> bool: ...

    def run(self, setup: str, request: Request) -> Outcome: ...

    def close(self) -> None:
        """Ends all that it started."""


def no_such_directory(path: str) -> FileError:
    return file_error(
        errno.ENOENT,
        f"The command did not run: the directory {path!r} does not exist, or cannot be entered.",
        hint="Create it, or choose another with `cwd` or the setting terminal.cwd.",
    )


def directory_gone(path: str) -> str:
    return f"The working directory {path} is gone: it was deleted or moved. Use cd to leave it."


def unreadable_input(error: BaseException) -> FileError:
    """The input stays open meanwhile: a command must not take half of it for the whole."""
    return FileError(f"The command was stopped, because its input could not be read: {error}")


def checked_variables(variables: Mapping[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not isinstance(name, str) or not is_variable_name(name):
            raise InputError(f"{name!r} is not a variable name.", hint="Use letters, digits and underscores.")
        if not isinstance(value, str) or "\0" in value:
            raise InputError(f"The value of {name} must be a string with no NUL character.")
        _require_encodable(value, f"The value of {name}")
    return without_automatic(variables)


def _check_text(command: str, cwd: str | None) -> None:
    if not isinstance(command, str):
        raise InputError(
            f"A command is a string, not {type(command).__name__}.", hint="Use shlex.join for a list."
        )
    if not isinstance(cwd, str | None):
        raise InputError(f"A directory is a string or a path, not {type(cwd).__name__}.")
    if len(command) > MAX_COMMAND_CHARACTERS:
        raise InputError(
            f"The command is longer than {MAX_COMMAND_CHARACTERS:,} characters.",
            hint="Send the data as stdin.",
        )
    if "\0" in command or "\0" in (cwd or ""):
        raise InputError(
            "A command or a directory cannot hold a NUL character.", hint="Send the data as stdin."
        )
    _require_encodable(command + (cwd or ""), "The command or its directory")


def _require_encodable(text: str, what: str) -> None:
    try:
        if not text.isascii():
            to_bytes(text)
    except UnicodeEncodeError:
        raise InputError(f"{what} holds half a surrogate pair, which is no character.") from None
