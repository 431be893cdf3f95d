"""The one door. Commands, processes, jobs and file calls are admitted, held, cancelled and logged here."""

import os
import posixpath
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from hermes_core.policy.masking import MASKED
from hermes_core.sessions import exits
from hermes_core.sessions.backend import Notify
from hermes_core.sessions.gate import Admission, Approve, Gate
from hermes_core.sessions.listener import Guarded
from hermes_core.sessions.planning.plan import Plan, pin_holds
from hermes_core.sessions.sandboxes.lifecycle import Lifecycle, session_closed
from hermes_core.sessions.sandboxes.reloading import Reloader
from hermes_core.sessions.sandboxes.sandbox import OpenSandbox
from hermes_sdk import (
    BackendError,
    Cancelled,
    ConfigError,
    ExecResult,
    FileError,
    HermesError,
    Result,
    ShellState,
)
from hermes_sdk._forks import require_process
from hermes_sdk._waiting import Cancel, Holding, Waiting, current_deadline, raise_if_cancelled
from hermes_sdk.runtime.base import used_from_a_callback

if TYPE_CHECKING:
    from hermes_sdk.ports import ExposedPort

T = TypeVar("T")


@dataclass(slots=True)
class Operation:
    kind: Literal["command", "process", "job", "file", "visit"]
    """A visit looks at a job or ends one, and needs no sandbox but the one that is there."""
    action: str
    """Completes "The backend failed to ..."."""
    cancel: Cancel
    command: str = ""
    """What policy judges and the log shows. Without one, the call only looks, and is not logged."""
    name: str = ""
    """For the log, where this is no command of the caller's. Policy then applies only with `approve`."""
    cwd: str | None = None
    approve: Approve | None = None
    callback: Guarded | None = None
    has_input: bool = False


class Operations:
    def __init__(self, plan: Plan, state: ShellState | None, approve: Approve | None, notify: Notify) -> None:
        self.lifecycle = Lifecycle(plan, state, notify)
        self.reloader = Reloader(self.lifecycle, notify)
        self.lifecycle.on_tick = self.reloader.follow_pins
        self.gate = Gate(approve)
        self.notify = notify
        self.exposed: dict[int, ExposedPort] = {}
        self._turn = threading.Lock()
        """Commands wait for the shell before they are judged, since the directory may change meanwhile."""
        self._turn_holder = 0
        self._active: set[Cancel] = set()
        self._told: set[str] = set()
        self._pid = os.getpid()
        exits.watch(self)

    @property
    def plan(self) -> Plan:
        return self.lifecycle.plan

    @property
    def plan_in_force(self) -> Plan:
        """For showing, so that what is shown is where the next command runs."""
        if os.getpid() == self._pid and not self.lifecycle.closed:
            with suppress(HermesError):  # the next call raises it
                self.reloader.follow_pins()
        return self.plan

    @property
    def busy(self) -> bool:
        return bool(self._active)

    def perform(self, operation: Operation, work: Callable[[OpenSandbox], T]) -> T:
        """Does work in the sandbox. Raises `Cancelled` if the caller gave up before there was a result."""
        # A snapshot takes the shell's turn too, but must not be repeated on an empty sandbox.
        runs = operation.kind in ("command", "process") and not operation.name

        def begin(plan: Plan, sandbox: OpenSandbox) -> T:
            if self.reloader.outdates(plan):  # as while an image was pulled
                raise BackendError("The pins changed meanwhile, so nothing ran.", hint="Try again.")
            value = work(sandbox)
            return (
                sandbox.explained(value, operation.command, has_input=operation.has_input) if runs else value
            )

        return self.attend(
            operation, lambda plan: self.lifecycle.use(plan, partial(begin, plan), repeatable=runs)
        )

    def attend(self, operation: Operation, work: Callable[[Plan], T]) -> T:
        """As `perform`, for work that finds its own way to the sandbox. It gets the plan that admitted it."""
        require_process(self._pid)
        with Waiting(operation.cancel, current_deadline()):
            if operation.kind != "command":
                return self._hold(operation, work)
            self._refuse_callbacks()
            with Holding(self._turn):
                self._turn_holder = threading.get_ident()
                try:
                    return self._hold(operation, work)
                finally:
                    self._turn_holder = 0

    def take_notices(self) -> list[str]:
        notices, self.lifecycle.notices, sandbox = self.lifecycle.notices, [], self.lifecycle.sandbox
        self._told.clear()
        return [*map(self.plan.backend.mask, notices + (sandbox.runtime.take_notices() if sandbox else []))]

    def permitted(self, env: Mapping[str, str] | None) -> Mapping[str, str] | None:
        """Call it within the work, since the pins may change while a call waits."""
        if not env:
            return None
        secret_keys = self.plan.backend.secret_keys
        for name in secret_keys.intersection(env):
            self.notify(f"{name} is a backend's credential, so the command does not get it.")
        if pinned := self.plan.against_pins(env):
            self.lifecycle.notices.append(pin_holds(pinned, "this call's env"))
        return {name: value for name, value in env.items() if name not in secret_keys and name not in pinned}

    def cancel(self) -> None:
        """Takes no lock, so that a signal handler can call it."""
        for cancel in self._active.copy():
            cancel.set()

    def close(self) -> None:
        if os.getpid() == self._pid:
            self.cancel()
            self._refuse_callbacks()
            try:
                self.lifecycle.close()
            finally:
                for port in self.exposed.copy().values():
                    port.close()
                if snapshot := self.plan.choices.snapshot:
                    snapshot.release(self.notify)
                exits.forget(self)

    def abandon(self) -> None:
        """Its `Session` was dropped."""
        exits.dropped(self, was_used=bool(self.lifecycle.sandbox or self.plan.choices.snapshot))

    def _hold(self, operation: Operation, work: Callable[[Plan], T]) -> T:
        self._active.add(operation.cancel)
        try:
            with self.lifecycle:
                if self.lifecycle.closed:
                    raise session_closed()
                raise_if_cancelled()
                return self._record(operation, self._admit(operation), work)
        finally:
            self._active.discard(operation.cancel)

    def _admit(self, operation: Operation) -> Admission:
        if operation.kind != "visit":
            self.reloader.follow_pins()
        cwd, here = operation.cwd, self.lifecycle.cwd
        where = here if not cwd else cwd if cwd.startswith("~") else posixpath.join(here, cwd)
        admission = Admission(self.plan, operation.command, where, operation.name, operation.kind == "job")
        if operation.command:
            if operation.approve or not operation.name:
                self.gate.admit(admission, operation.approve)
                if admission.verdict == "approved" and self.reloader.outdates(admission.plan):
                    return self._admit(operation)  # the answer was about another place, or other rules
            admission.begin()
        return admission

    def _record(self, operation: Operation, admission: Admission, work: Callable[[Plan], T]) -> T:
        plan = admission.plan
        try:
            raise_if_cancelled()
            value = work(plan)
        except BaseException as error:
            callers_own = operation.callback and error is operation.callback.error
            if not isinstance(error, Exception) or isinstance(error, Cancelled) or callers_own:
                self._report(admission, cancelled=True)
                raise
            typed = self._with_notices(plan.backend.typed(error, operation.action))
            self._report(admission, error=typed.message)
            raise typed from None
        if isinstance(value, Result | ExecResult):
            ending = {
                "exit_code": value.exit_code,
                "timed_out": value.timed_out,
                "cancelled": value.cancelled,
            }
            notices = value.notices + self._report(admission, **ending)
            return self._masked(value, admission, notices)  # type: ignore[return-value]
        self._report(admission)
        self._tell_losses()
        return value

    def _report(self, admission: Admission, **ending: Any) -> list[str]:
        """What ran has run, so a log that fails now is a notice and no error."""
        try:
            if admission.command:
                admission.report(**ending)
        except ConfigError as error:
            self.notify(error.message)
            return [f"{error.message} Nothing more runs until it can."]
        return []

    def _masked(
        self, result: Result | ExecResult, admission: Admission, notices: list[str]
    ) -> Result | ExecResult:
        backend = admission.plan.backend
        mask, cut = backend.mask, result.truncated
        rest: dict[str, Any] = {
            "notices": (self.take_notices() if self.lifecycle.notices else []) + [*map(mask, notices)],
            "backend": backend.name,
            "duration": time.monotonic() - admission.started_at,
        }
        if isinstance(result, Result):
            output = mask.truncated(result.output) if cut else mask(result.output)
            rest["notices"] += [MASKED] * (output != result.output)
            return replace(result, output=output, **rest)
        stdout, stderr = (mask.in_bytes(data, truncated=cut) for data in (result.stdout, result.stderr))
        rest["notices"] += [MASKED] * ((stdout, stderr) != (result.stdout, result.stderr))
        return replace(result, stdout=stdout, stderr=stderr, **rest)

    def _with_notices(self, error: HermesError) -> HermesError:
        """A file may be missing because its sandbox is."""
        if isinstance(error, FileError) and (notices := self.take_notices()):
            error.message = " ".join([f"{error.message.removesuffix('.')}.", *notices])
            error.args = (error.message,)
        return error

    def _tell_losses(self) -> None:
        """This call has no result to carry them. The next result still does."""
        for notice in [each for each in self.lifecycle.notices if each not in self._told]:
            self._told.add(notice)
            self.notify(self.plan.backend.mask(notice))

    def _refuse_callbacks(self) -> None:
        if self._turn_holder == threading.get_ident():
            raise used_from_a_callback()
