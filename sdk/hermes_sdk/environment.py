"""The classes that a vendor subclasses. They are thin: a runtime holds the object and does the work."""

import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from hermes_sdk._awaiting import OrAsync, accept_async
from hermes_sdk.errors import BackendError, InputError
from hermes_sdk.host import start_client
from hermes_sdk.runtime.base import Runtime
from hermes_sdk.runtime.calls import CallRuntime, names_parameter
from hermes_sdk.runtime.streams import StreamRuntime
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.frames import random_tag
from hermes_sdk.shell.process import ProcessStream
from hermes_sdk.shell.request import DEFAULT_MAX_OUTPUT, Input, Request, checked_variables
from hermes_sdk.shell.state import ShellState, Variables
from hermes_sdk.shell.stream import Stream

__all__ = ["OneShotEnvironment", "ShellEnvironment", "StreamEnvironment"]


class ShellEnvironment(ABC):
    """A sandbox with a stateful shell. Subclass `StreamEnvironment` or `OneShotEnvironment`.

    It connects on the first command. Commands from several threads run one after another. A subclass may
    use any private name that does not start with `_hermes`. Each method for the vendor may be `async def`.

    Args:
        cwd: Where the shell starts.
        timeout: The seconds that a command gets when its call names none.
        env: Variables for every command. They travel on the stream, not in an argv.
        scope: The provider's scope, which host processes take their environment from.
    """

    _hermes_runtime_type: ClassVar[type[Runtime[Any]]]

    can_disconnect = True
    """Whether `disconnect` frees all that this object holds."""
    cwd_is_required = True
    """False lets a sandbox start where its vendor likes, since the user chose no directory."""
    max_file_bytes = 32 << 20
    """With `Capability.FILES`, the most that one call moves. A larger file goes in pieces."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # The runtime awaits `run` itself, under a time limit.
        accept_async(cls, ["start", "diagnose", "teardown", "execute", "disconnect", "cleanup"])

    def __init__(
        self,
        *,
        cwd: str = "~",
        timeout: float = 180,
        env: Mapping[str, str] | None = None,
        scope: ProviderScope | None = None,
    ) -> None:
        self.cwd = cwd or "~"
        self.timeout = timeout
        self.process_tag = random_tag()
        """The start of HERMES_COMMAND_ID in every process that this environment's commands start."""
        self._hermes_runtime = self._hermes_runtime_type(self, checked_variables(env or {}), scope)
        if type(self).execute is not ShellEnvironment.execute:
            self._hermes_runtime.own_execute = self.execute

    @property
    def scope(self) -> ProviderScope:
        """The provider's scope."""
        return self._hermes_runtime.scope or ProviderScope()

    @scope.setter
    def scope(self, scope: ProviderScope) -> None:
        self._hermes_runtime.scope = scope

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
        """Runs a command in the shell, and returns the fields of a `Result` as Hermes Agent expects them.

        Args:
            command: Shell code.
            timeout: Seconds until it is killed inside the sandbox.
            cwd: A directory for this command alone.
            stdin_data: Its input: text, bytes or a binary file.
            env: Variables for this command alone.
            on_output: Called with each piece of output as it arrives.
            cancel: Setting it stops the command.
            max_output: How many bytes of output to keep, from the head and the tail.
            internal: Leaves `$?`, the saved state and the notices alone.
            **kwargs: `stdin` and `input` stand for `stdin_data`. Others are an agent's own, and ignored.
        """
        request = Request.checked(
            command,
            self.timeout if timeout is None else timeout,
            cwd=cwd,
            env=env,
            stdin=one_input(stdin_data, kwargs),
            cancel=cancel,
            max_output=max_output,
            on_output=on_output,
        )
        request.internal = internal
        fields = dict(vars(self._hermes_runtime.perform(request)))
        del fields["backend"], fields["duration"]
        fields["returncode"] = fields["exit_code"]
        return fields

    @property
    def takes_stdin(self) -> bool:
        """Without it everything travels on a command line, which is no place for a credential."""
        return True

    @property
    def given_names(self) -> set[str]:
        """The variables that every command is given."""
        return {name for name, value in self._hermes_runtime.given.items() if value is not None}

    def has_background_processes(self) -> bool:
        """Whether anything that a command started is still running."""
        return self._hermes_runtime.has_background_processes()

    def notice(self, text: str) -> None:
        """Tells the caller something with the next result.

        Args:
            text: One or two sentences, for a model to read.
        """
        self._hermes_runtime.notice(text)

    def state(self) -> ShellState | None:
        """The shell's state, for `restore`. None before the first command."""
        return self._hermes_runtime.state()

    def restore(self, state: ShellState) -> None:
        """Takes on another environment's state. Call it before the first command.

        Args:
            state: What the other's `state` returned.
        """
        self._hermes_runtime.restore(state)

    def inject(self, variables: Variables) -> None:
        """Gives variables to every later command.

        Args:
            variables: Names and values. None keeps a variable from the commands.
        """
        self._hermes_runtime.inject(variables)

    def disconnect(self) -> None:
        """Ends the shell and its processes, and leaves the sandbox to its other users."""
        self._hermes_runtime.disconnect()

    def cleanup(self) -> None:
        """Ends the shell and its processes, then the sandbox. Calling it again does nothing."""
        try:
            self.disconnect()
        finally:
            self._hermes_runtime.tear_down(self.teardown)

    def teardown(self) -> OrAsync:  # noqa: B027
        """For the vendor: stop, snapshot or destroy the sandbox."""


class StreamEnvironment(ShellEnvironment):
    """For a backend that can keep a process open in its sandbox. Give a `prefix`, or override `start`.

    Args:
        prefix: The words of a host command that runs its further arguments in the sandbox.
        cwd: Where the shell starts.
        timeout: The seconds that a command gets when its call names none.
        env: Variables for every command. They travel on the stream, not in an argv.
        scope: The provider's scope, which host processes take their environment from.
    """

    _hermes_runtime_type = StreamRuntime

    text_only = False
    """Set it where the service carries only text. Bytes then travel as base64."""
    on_host = False
    """Set it where `start` gives the shell itself, not a client. Its pipes are then read directly."""

    def __init__(
        self,
        *,
        prefix: Sequence[str] = (),
        cwd: str = "~",
        timeout: float = 180,
        env: Mapping[str, str] | None = None,
        scope: ProviderScope | None = None,
    ) -> None:
        super().__init__(cwd=cwd, timeout=timeout, env=env, scope=scope)
        self.prefix = list(prefix)

    def start(self, argv: list[str]) -> "Stream | subprocess.Popen[Any] | OrAsync":
        """For the vendor: start a program in the sandbox with stdin and stdout open.

        One stream is open at a time, unless the provider declares `Capability.PARALLEL`.

        Args:
            argv: The program and its arguments.
        """
        if not self.prefix:
            raise BackendError(
                f"{type(self).__name__} does not say how to reach its sandbox.",
                hint="Give it a `prefix`, or override `start`.",
            )
        return self.spawn([*self.prefix, *argv])

    def spawn(self, argv: Sequence[str], *, env: Mapping[str, str] | None = None) -> Stream:
        """Starts a process on the host, for `start` to return.

        Args:
            argv: The program and its arguments.
            env: Variables on top of the scope's environment.
        """
        return ProcessStream(start_client(argv, self.scope, env=env, bufsize=0))

    def diagnose(self, stderr: str) -> BackendError | OrAsync | None:
        """For the vendor: why a stream ended. `SandboxGone` tells the core to create a new sandbox.

        Args:
            stderr: The client's last words.
        """
        return None


class OneShotEnvironment(ShellEnvironment):
    """For a backend that can only run a command to its end. Override `run`.

    The directory and the exported variables are carried between commands.
    """

    _hermes_runtime_type: ClassVar[type[Runtime[Any]]] = CallRuntime

    max_command_bytes = 60_000
    """The longest line that the service takes. Longer commands and input go in several calls."""

    if TYPE_CHECKING:

        def run(self, *args: Any, **kwargs: Any) -> tuple[str | bytes, int] | OrAsync: ...

    else:

        @abstractmethod
        def run(self, command: str, timeout: float) -> tuple[str | bytes, int]:
            """For the vendor: run a POSIX shell line, and return its output and exit code.

            Add a parameter `stdin: bytes` if the service takes input. The user's commands and
            variables then stand in no argv. A cancel calls this from a second thread.

            Append stderr to the output. When the service fails or its own timeout fires, raise an
            error: never make up an exit code, and never send the line again.

            Args:
                command: The line.
                timeout: The seconds after which the service may give up.
            """

    @property
    def takes_stdin(self) -> bool:
        """Whether `run` has the parameter `stdin`."""
        return names_parameter(self.run, "stdin")


def runtime_of(environment: ShellEnvironment) -> Runtime[Any]:
    return environment._hermes_runtime


def one_input(stdin_data: Input | None, options: Mapping[str, Any]) -> Input | None:
    """The input under any of its usual names, so that none is dropped."""
    given = [data for data in (stdin_data, options.get("stdin"), options.get("input")) if data is not None]
    if len(given) > 1:
        raise InputError("The command was given more than one input.", hint="Pass only `stdin_data`.")
    return given[0] if given else None
