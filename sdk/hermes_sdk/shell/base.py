"""What every environment of the SDK offers, whichever engine runs its commands."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from hermes_sdk.errors import BackendError, InputError
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.frames import random_tag
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import Engine, Input, Outcome, Request
from hermes_sdk.shell.snippets import script, sh_command, sweep_script
from hermes_sdk.shell.state import ShellState, Variables, is_variable_name, without_automatic

MAX_COMMAND_CHARACTERS = 16_000_000
DEFAULT_MAX_OUTPUT = 1_000_000
_STOPPED_CODES = {"timed_out": 124, "cancelled": 130}


class ShellEnvironment(ABC):
    """Connects on the first command. Commands from several threads run one after another."""

    can_disconnect = True
    """Whether `disconnect` frees all that this object holds."""
    cwd_is_required = True
    """False lets a sandbox start where its vendor likes, since the user chose no directory."""

    def __init__(
        self,
        *,
        cwd: str = "~",
        timeout: float = 180,
        env: Mapping[str, str] | None = None,
        scope: ProviderScope | None = None,
    ) -> None:
        """`env` holds variables for every command. They travel on the stream, not in an argv."""
        self.cwd = cwd or "~"
        self.timeout = timeout
        self.process_tag = random_tag()
        """The start of HERMES_COMMAND_ID in every process that this environment's commands start."""
        self._scope = scope
        self._given: dict[str, str | None] = dict(without_automatic(check_variables(env or {})))
        self._carried: ShellState | None = None
        self._engine: Engine | None = None
        self._notices: list[str] = []
        self._engine_lock = threading.RLock()
        self._running: threading.Event | None = None
        self._closed = self._torn_down = False

    @property
    def scope(self) -> ProviderScope:
        return self._scope or ProviderScope()

    @scope.setter
    def scope(self, scope: ProviderScope) -> None:
        self._scope = scope

    def execute(
        self,
        command: str,
        timeout: float | None = None,
        *,
        cwd: str | None = None,
        stdin_data: Input | None = None,
        env: Mapping[str, str] | None = None,
        on_output: Callable[[bytes], object] | None = None,
        cancel: threading.Event | None = None,
        max_output: int = DEFAULT_MAX_OUTPUT,
        internal: bool = False,
        **kwargs: Any,
    ) -> dict[str, Any]:
        """Run a command. `cwd` and `env` last for this call; `internal` leaves `$?` and saved state alone."""
        timeout = self.timeout if timeout is None else timeout
        check_command(command, timeout, cwd, env)
        if not isinstance(max_output, int) or max_output < 0:
            raise InputError(f"max_output must be a number of bytes, not {max_output!r}.")
        env = without_automatic(env) if env else None
        output, cancel = Capture(max_output, on_output), cancel or threading.Event()
        with self._engine_lock:
            if self._running:
                raise used_from_a_callback()
            if self._closed:
                raise BackendError("This environment is closed.", hint="Create a new one.")
            self._running = cancel
            try:
                if cancel.is_set():
                    outcome = Outcome("cancelled")
                else:
                    outcome = self._run(
                        Request(command, timeout, output, cwd, env, stdin_data, cancel, internal)
                    )
            finally:
                self._running = None
            if self._engine:
                self.cwd = self._engine.cwd
            notices = [] if internal else self._take_notices(outcome)
            code = _STOPPED_CODES.get(outcome.ending, outcome.status)
            return {
                "output": output.text(),
                "exit_code": code,
                "returncode": code,
                "timed_out": outcome.ending == "timed_out",
                "cancelled": outcome.ending == "cancelled",
                "truncated": output.truncated,
                "total_bytes": output.total,
                "cwd": self.cwd,
                "notices": notices,
            }

    @property
    def takes_stdin(self) -> bool:
        """Without it everything travels on a command line, which is no place for a credential."""
        return True

    @property
    def given_names(self) -> set[str]:
        return {name for name, value in self._given.items() if value is not None}

    def has_background_processes(self) -> bool:
        """Whether anything that a command started is still running."""
        if not self._engine:
            return False
        return bool(
            self.execute(sh_command(sweep_script() + script("others.sh"), self.process_tag), internal=True)[
                "output"
            ]
        )

    def notice(self, text: str) -> None:
        """Tell the caller something with the next result."""
        self._notices.append(text)

    def state(self) -> ShellState | None:
        """The shell's state, for `restore`. None before the first command."""
        with self._engine_lock:
            return self._engine.state() if self._engine else self._carried

    def restore(self, state: ShellState) -> None:
        """Take on another environment's state. Call it before the first command."""
        self._carried, self.cwd = state, state.cwd

    def inject(self, variables: Variables) -> None:
        """Give variables to every later command, or with None keep one from them."""
        with self._engine_lock:
            self._given.update(variables)
            if self._engine and variables:
                self._inject(self._engine, variables)

    def disconnect(self) -> None:
        """End the shell and its jobs, and leave the sandbox to its other users."""
        self._closed = True
        if running := self._running:
            running.set()
        with self._engine_lock:
            self._drop_engine()

    def cleanup(self) -> None:
        """End the shell and its jobs, then the sandbox. Calling it again does nothing."""
        try:
            self.disconnect()
        finally:
            with self._engine_lock:
                if not self._torn_down:
                    self.teardown()
                    self._torn_down = True

    def teardown(self) -> None:  # noqa: B027
        """For the vendor: stop, snapshot or destroy the sandbox."""

    @abstractmethod
    def _run(self, request: Request) -> Outcome: ...

    def _inject(self, engine: Engine, variables: Variables) -> None:
        engine.inject(variables)

    def _drop_engine(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            self._carried = engine.state() or self._carried
            engine.close()

    def _take_notices(self, outcome: Outcome) -> list[str]:
        notices, self._notices = self._notices, []
        if outcome.notice:
            notices.append(outcome.notice)
        if outcome.directory_gone:
            notices.append(
                f"The working directory {self.cwd} is gone: it was deleted or moved. Use cd to leave it."
            )
        return notices


def used_from_a_callback() -> InputError:
    return InputError(
        "A callback cannot use the shell whose command is calling it.",
        hint="Wait for the command's result, or use a second session. cancel() works at any time.",
    )


def check_command(command: str, timeout: float, cwd: str | None, env: Mapping[str, str] | None) -> None:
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
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < 1e9:
        raise InputError(f"The timeout must be a number of seconds above 0, not {timeout!r}.")
    if env:
        check_variables(env)


def check_variables(variables: Mapping[str, str]) -> Mapping[str, str]:
    for name, value in variables.items():
        if not isinstance(name, str) or not is_variable_name(name):
            raise InputError(f"{name!r} is not a variable name.", hint="Use letters, digits and underscores.")
        if not isinstance(value, str) or "\0" in value:
            raise InputError(f"The value of {name} must be a string with no NUL character.")
        _require_encodable(value, f"The value of {name}")
    return variables


def _require_encodable(text: str, what: str) -> None:
    try:
        if not text.isascii():
            to_bytes(text)
    except UnicodeEncodeError:
        raise InputError(f"{what} holds half a surrogate pair, which is no character.") from None
