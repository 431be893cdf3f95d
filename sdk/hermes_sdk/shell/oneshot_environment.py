"""The base for a backend that can only run a command to its end."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hermes_sdk.errors import BackendError, ConnectionLost
from hermes_sdk.shell.base import ShellEnvironment
from hermes_sdk.shell.oneshot.engine import OneShotEngine
from hermes_sdk.shell.oneshot.over_calls import CallRunner
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import Outcome, Request
from hermes_sdk.shell.results import checked_exit_code, output_bytes

_STDIN_BYTES = 1 << 21


class OneShotEnvironment(ShellEnvironment):
    """Override `run`. The directory and the exported variables are carried between commands."""

    max_command_bytes = 60_000
    """The longest line that the service takes. Longer commands and input go in several calls."""

    if TYPE_CHECKING:

        def run(self, *args: Any, **kwargs: Any) -> tuple[str | bytes, int]: ...

    else:

        @abstractmethod
        def run(self, command: str, timeout: float) -> tuple[str | bytes, int]:
            """For the vendor: run a POSIX shell line, and return its output and exit code.

            Add a parameter `stdin: bytes` if the service takes input. The user's commands and
            variables then stand in no argv. A cancel calls this from a second thread.
            """

    @property
    def takes_stdin(self) -> bool:
        return names_parameter(self.run, "stdin")

    def _run(self, request: Request) -> Outcome:
        if not self._engine:
            limit = _STDIN_BYTES if self.takes_stdin else self.max_command_bytes
            runner = CallRunner(self._call, self.process_tag, limit)
            engine = OneShotEngine(runner, self.process_tag, self.cwd, self._given, self._carried)
            engine.enters_first_directory = self.cwd_is_required
            self._engine = engine
        try:
            return self._engine.run(request)
        except ConnectionLost as lost:
            lost.may_have_run = True  # a command takes several calls, and the vendor knows only of the last
            raise

    def _call(self, code: str, timeout: float) -> tuple[bytes, int]:
        if self.takes_stdin:
            # Read whole before it runs, so that half a program never does.
            answer = self.run("sh -c 'eval \"$(cat)\"'", timeout, stdin=to_bytes(code))
        else:
            answer = self.run(code, timeout)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise BackendError(f"{type(self).__name__}.run must return (output, exit code).")
        return output_bytes(answer[0]), checked_exit_code(answer[1])

    def _drop_engine(self) -> None:
        with suppress(ConnectionLost):  # a sandbox that is gone has no jobs left to end
            super()._drop_engine()


def names_parameter(function: Callable[..., object], name: str) -> bool:
    """A `**kwargs` does not count: it may swallow the argument."""
    try:
        return name in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False
