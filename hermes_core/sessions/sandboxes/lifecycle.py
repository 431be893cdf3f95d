"""When a session has a sandbox: from first use, until it is idle, outdated, gone or closed."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from hermes_core.sessions.backend import Notify
from hermes_core.sessions.planning.plan import Plan
from hermes_core.sessions.sandboxes.sandbox import OpenSandbox
from hermes_sdk import BackendError, Cancelled, HermesError, SandboxGone, ShellState
from hermes_sdk._waiting import (
    POLL_SECONDS,
    Cancel,
    Holding,
    Task,
    Waiting,
    current_cancel,
    pause,
    poll_seconds,
)
from hermes_sdk.runtime.streams import MAY_HAVE_RUN

if TYPE_CHECKING:
    from hermes_sdk.jobs.table import LastingJobs

T = TypeVar("T")
_RECREATED = "The sandbox was recreated, and its state was lost: files and jobs."
_REPLACED = "The settings changed, so the sandbox was recreated. Its jobs have ended."
_FRESH_LOST = "This session's fresh sandbox is gone, with its files and jobs."
_PATIENCE_AFTER_CTRL_C = 3
TICK_SECONDS = 0.25
"""How often a session that has a sandbox looks for new pins. It slows down as all waits do."""


def session_closed() -> BackendError:
    return BackendError("This session is closed.", hint="Open a new one.")


class Lifecycle:
    """As a context manager it keeps the sandbox from being reaped, as while an approval is pending."""

    def __init__(self, plan: Plan, state: ShellState | None, notify: Notify) -> None:
        self.plan = plan
        """The newest settings. The sandbox takes them on at its next use."""
        self.sandbox: OpenSandbox | None = None
        self.notices = plan.choices.notices()
        """What was lost with the last sandbox."""
        self.on_tick: Callable[[], None] = lambda: None
        self._jobs: LastingJobs | None = None
        self._last_plan = plan
        self._urgent = self.evicted = False
        self._state = state
        self._loss = ""
        """Why a fresh sandbox is gone. A task that went on in an empty one would give wrong results."""
        self._notify = notify
        self._closing = threading.Event()
        self._interrupted = False
        self._changing = threading.Lock()
        """Held while a sandbox is created or ended, which may take minutes."""
        self._counting = threading.Lock()
        self._users = 0
        self._ending = False
        self._holds: list[None] = []  # appending and popping need no lock
        self._last_used = time.monotonic()

    def __enter__(self) -> None:
        self._holds.append(None)

    def __exit__(self, *exception: object) -> None:
        self._last_used = time.monotonic()
        self._holds.pop()

    @property
    def closed(self) -> bool:
        return self._closing.is_set()

    @property
    def jobs(self) -> "LastingJobs":
        """Made on first use, so that a session without jobs imports none of their code."""
        from hermes_sdk.jobs.table import LastingJobs

        with self._counting:
            self._jobs = self._jobs or LastingJobs()
            return self._jobs

    @property
    def cwd(self) -> str:
        if self._last_plan.backend.name != self.plan.backend.name:
            return self.plan.start_directory
        if sandbox := self.sandbox:
            return sandbox.environment.cwd
        return self._state.cwd if self._state else self._last_plan.start_directory

    def adopt(self, plan: Plan, *, at_once: bool) -> None:
        """With `at_once`, a sandbox that does not fit the plan does not last until the next call."""
        self.plan, self._urgent = plan, self._urgent or at_once
        self._follow_network_rule()

    def evict(self) -> None:
        """The sandbox is no longer allowed, and there is no plan for another."""
        self.evicted = True

    def use(self, plan: Plan, work: Callable[[OpenSandbox], T], *, repeatable: bool = False) -> T:
        """Works in the sandbox, which is created or replaced first if need be.

        `plan` is the one that admitted the work. `repeatable` work is one command: where that provably never
        arrived, a new sandbox gets it.
        """
        while not (sandbox := self._join(self.plan)):
            self._await_sandbox()

        def prepared_work() -> T:
            if sandbox.plan is not plan and not sandbox.fits(plan):
                raise BackendError(
                    "The settings changed to another sandbox meanwhile, so nothing ran.", hint="Try again."
                )
            sandbox.prepare()
            return work(sandbox)

        try:
            return self._work_and_leave(sandbox, prepared_work)
        except SandboxGone as gone:
            if gone.may_have_run or not repeatable:
                raise
        return self.use(plan, work)

    def visit(self, work: Callable[[], T]) -> T:
        """Works on what is there, such as a job. No sandbox is created or replaced for that."""
        while not (sandbox := self._join(None)):
            if not self.sandbox:
                return work()
            pause(POLL_SECONDS)
        return self._work_and_leave(sandbox, work)

    def close(self) -> None:
        self._closing.set()
        # A creation that is left behind cleans up after itself, or else `sandboxes prune` does.
        if self._changing.acquire(timeout=_PATIENCE_AFTER_CTRL_C if self._interrupted else -1):
            try:
                self._end("")
            finally:
                self._changing.release()

    @property
    def _is_fresh(self) -> bool:
        return self.plan.choices.fresh

    def _follow_network_rule(self) -> None:
        with self._counting:  # so that the newest plan is also the last to be followed
            if (sandbox := self.sandbox) and sandbox.egress:
                sandbox.egress.follow(self.plan)

    def _join(self, plan: Plan | None) -> OpenSandbox | None:
        if self.closed:
            raise session_closed()
        with self._counting:
            sandbox = self.sandbox
            if not sandbox or self._ending or (plan and sandbox.plan is not plan):
                return None
            self._users += 1
            return sandbox

    def _work_and_leave(self, sandbox: OpenSandbox, work: Callable[[], T]) -> T:
        try:
            try:
                return work()
            finally:
                with self._counting:
                    self._users -= 1
        except SandboxGone as gone:
            self._lose(sandbox, gone)
            raise

    def _claim(self, *, if_idle: bool = False) -> bool:
        """Keeps new users out, if there is none."""
        with self._counting:
            self._ending = not (self._users or (if_idle and not self._is_idle()))
            return self._ending

    def _await_sandbox(self) -> None:
        """A vendor's call cannot be interrupted, so it gets a thread, which stays to watch the sandbox."""
        cancel = Cancel(current_cancel(), self._closing)
        try:
            Task(self._provide, "sandbox", cancel=cancel, then=self._keep).result()
        except (KeyboardInterrupt, SystemExit):
            self._interrupted = True
            cancel.set()
            raise

    def _provide(self) -> OpenSandbox | None:
        """Returns a sandbox only if it created one."""
        with Holding(self._changing):
            self._end_if_outdated()
            plan = self.plan
            if self.sandbox and self.sandbox.plan is not plan and self.sandbox.fits(plan):
                self.sandbox.follow(plan)
            if self.sandbox or self.closed:
                return None
            if self._loss:
                raise SandboxGone(self._loss, hint="Open a new session.")
            pause(0)
            if self._last_plan.backend.name != plan.backend.name:
                self._state = None
            self.sandbox, self._last_plan = OpenSandbox(plan, self._state), plan
            self._last_used, self._interrupted = time.monotonic(), False
            self._follow_network_rule()  # which may have changed meanwhile
            if self.closed:
                self._end("")
            return self.sandbox

    def _end_if_outdated(self) -> None:
        """Calls that are under way may finish, unless the administrator has ruled their backend out."""
        while (sandbox := self.sandbox) and (self.evicted or not sandbox.fits(self.plan)):
            moved = sandbox.plan.place != self.plan.place
            if self.evicted or (self._urgent and moved) or self._claim():
                self._end(f"{_FRESH_LOST} The settings rule it out." if self._is_fresh else _REPLACED)
            else:
                if self._urgent and self._jobs:
                    self._jobs.retire()
                pause(POLL_SECONDS)
        self._urgent = False

    def _lose(self, sandbox: OpenSandbox, gone: SandboxGone) -> None:
        with suppress(HermesError), Holding(self._changing):  # there is nothing left to clean up
            if self.sandbox is sandbox:
                fate = _FRESH_LOST if self._is_fresh else _RECREATED
                self._end(f"{fate} {gone.message.removesuffix(MAY_HAVE_RUN)}".strip())

    def _end(self, notice: str) -> None:
        """Without a notice, it is the session's end."""
        if not (sandbox := self.sandbox):
            return
        self._ending = True
        with Waiting():
            try:
                if notice:
                    self.notices.append(notice)
                    self._loss = notice if self._is_fresh else ""
                    self._state = sandbox.environment.state() or self._state
                    if self._jobs:
                        self._jobs.retire()
                elif self._jobs:
                    with suppress(HermesError):  # ending the shell ends them too
                        self._jobs.close()
            finally:
                self.sandbox, self._ending = None, False
                sandbox.close()
                self.notices += sandbox.runtime.take_notices()

    def _keep(self, creation: Task[OpenSandbox | None]) -> None:
        with Waiting(self._closing):
            sandbox = None if creation.error else creation.result()
            while sandbox and not sandbox.ended.wait(TICK_SECONDS * poll_seconds() / POLL_SECONDS):
                with suppress(HermesError):  # the next call raises it
                    self.on_tick()
                try:
                    self._look_after(sandbox)
                except Cancelled:
                    pass
                except Exception as error:
                    self._notify(sandbox.plan.backend.typed(error, "stop a sandbox").message)

    def _look_after(self, sandbox: OpenSandbox) -> None:
        if self._urgent or self.evicted:
            with Holding(self._changing):
                self._end_if_outdated()
        elif not (sandbox.plan.on_host or self._is_fresh) and self._is_idle():
            with Holding(self._changing):
                try:
                    if self.sandbox is sandbox and not self.has_work(sandbox) and self._claim(if_idle=True):
                        fate = "resumed" if sandbox.plan.persistent else "recreated without its files"
                        self._end(
                            f"The sandbox was stopped while idle, and {fate}. The shell's state is kept."
                        )
                finally:
                    self._last_used = time.monotonic()

    def has_work(self, sandbox: OpenSandbox) -> bool:
        try:
            jobs = self._jobs.list() if self._jobs else []
            return any(job.running for job in jobs) or sandbox.environment.has_background_processes()
        except SandboxGone:
            return False

    def _is_idle(self) -> bool:
        lifetime: float = self.plan.scope.get("terminal.lifetime_seconds")
        return not self._holds and time.monotonic() - self._last_used >= lifetime
