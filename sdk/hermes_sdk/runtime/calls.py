"""The runtime of a backend that can only run a command to its end."""

import inspect
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import Waiting, current_cancel
from hermes_sdk.errors import BackendError, ConnectionLost
from hermes_sdk.processes.apart import ApartRunner
from hermes_sdk.processes.turns import TurnRunner
from hermes_sdk.runtime.base import Chore, Runtime, Vendor
from hermes_sdk.shell.answers import checked_exit_code, output_bytes
from hermes_sdk.shell.oneshot.engine import OneShotEngine
from hermes_sdk.shell.oneshot.over_calls import ANY_LENGTH, Answer, CallRunner
from hermes_sdk.shell.quoting import to_bytes
from hermes_sdk.shell.request import Outcome, Request, Runner

LATE_SECONDS = 5
"""How long after its `timeout` a vendor's coroutine is cancelled."""


class CallVendor(Vendor, Protocol):
    cwd_is_required: bool
    max_command_bytes: int

    @property
    def takes_stdin(self) -> bool: ...

    def run(self, *args: Any, **kwargs: Any) -> tuple[str | bytes, int]: ...


V = TypeVar("V", bound=CallVendor)


class CallRuntime(Runtime[V]):
    """The shell's commands and the processes share one runner."""

    _only_chores = True

    def _command(self, request: Request) -> Outcome:
        self._only_chores = False
        if not self._engine:
            given = self._given_to_a_new_engine()
            engine = OneShotEngine(self._calls(), self.vendor.cwd, given, self._carried)
            engine.enters_first_directory = self.vendor.cwd_is_required
            self._engine = engine
        try:
            return self._run_in(self._engine, request)
        except ConnectionLost as lost:
            lost.may_have_run = True  # a command takes several calls, and the vendor knows only of the last
            raise

    def _process(self, request: Request) -> Outcome:
        if not isinstance(request, Chore):
            self._only_chores = False
        runner = TurnRunner(self.run, self.vendor.process_tag) if self.own_execute else self._calls()
        try:
            return self._start_process(runner, request, enter_first=self.vendor.cwd_is_required)
        except ConnectionLost as lost:
            lost.may_have_run = True
            raise

    def _runs_beside(self) -> bool:
        return self.parallel

    def _calls(self) -> Runner:
        limit = ANY_LENGTH if self.vendor.takes_stdin else self.vendor.max_command_bytes
        with self._lock:
            if not self._runner and self.run_apart:
                self._runner = ApartRunner(self._call, self._call_apart, self.vendor.process_tag, limit)
            self._runner = self._runner or CallRunner(self._call, self.vendor.process_tag, limit)
            return self._runner

    def _drop_runner(self) -> None:
        if self._only_chores:  # there is nothing to end, which saves a call
            self._runner = None
        super()._drop_runner()

    def _call(self, code: str, timeout: float) -> Answer:
        answer = self._send(self.vendor.run, code, timeout)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise BackendError(f"{type(self.vendor).__name__}.run must return (output, exit code).")
        return output_bytes(answer[0]), checked_exit_code(answer[1])

    def _call_apart(self, code: str, timeout: float) -> tuple[bytes, bytes, int]:
        assert self.run_apart
        match self._send(self.run_apart, code, timeout):
            case (bytes() | bytearray() as stdout, bytes() | bytearray() as stderr, status):
                return bytes(stdout), bytes(stderr), checked_exit_code(status)
        raise BackendError(
            f"{type(self.vendor).__name__}.run_apart must return (stdout, stderr, exit code), the first two "
            "as bytes. The process may have run.",
            hint="Report this to the backend's vendor.",
        )

    def _send(self, run: Callable[..., object], code: str, timeout: float) -> object:
        cancel = current_cancel()
        try:
            if self.vendor.takes_stdin:
                # Read whole before it runs, so that half a program never does.
                answer = run("sh -c 'eval \"$(cat)\"'", timeout, stdin=to_bytes(code))
            else:
                answer = run(code, timeout)
            # A call that is made after the cancel cleans up after it.
            with Waiting(None if cancel and cancel.is_set() else cancel):
                return awaited(answer, timeout + LATE_SECONDS)
        except (TimeoutError, subprocess.TimeoutExpired) as error:
            raise ConnectionLost(
                f"The {self.backend} backend gave up waiting for its sandbox. The command may have run.",
                may_have_run=True,
                hint="Check that the sandbox responds, and that the service allows a call this long.",
            ) from error

    def disconnect(self) -> None:
        with suppress(ConnectionLost):  # a sandbox that is gone has no jobs left to end
            super().disconnect()


def names_parameter(function: Callable[..., object], name: str) -> bool:
    """A `**kwargs` does not count: it may swallow the argument."""
    try:
        return name in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False
