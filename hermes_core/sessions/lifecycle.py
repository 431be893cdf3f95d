"""When a session has a sandbox: from first use, until it is idle, outdated, gone or closed."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from hermes_core.sessions.backend import Notify
from hermes_core.sessions.plan import Plan
from hermes_core.sessions.sandbox import Sandbox
from hermes_sdk import BackendError, HermesError, SandboxGone
from hermes_sdk.shell.state import ShellState
from hermes_sdk.shell.stream_environment import MAY_HAVE_RUN

T = TypeVar("T")
_RECREATED = "The sandbox was recreated, and its state was lost: files and jobs."


class Lifecycle:
    """As a context manager it keeps the sandbox from being reaped, as while an approval is pending."""

    def __init__(self, plan: Plan, state: ShellState | None, notify: Notify) -> None:
        self.plan = plan
        self.sandbox: Sandbox | None = None
        self.closed = False
        self.before_end: Callable[[Sandbox], None] = lambda sandbox: None
        self._state = state
        self._notify = notify
        self._notice = ""
        self._lock = threading.RLock()
        self._holds: list[None] = []  # appending and popping need no lock
        self._last_used = time.monotonic()
        self._wake = threading.Event()

    def __enter__(self) -> None:
        self._holds.append(None)

    def __exit__(self, *exception: object) -> None:
        self._last_used = time.monotonic()
        self._holds.pop()

    @property
    def cwd(self) -> str:
        if sandbox := self.sandbox:
            return sandbox.environment.cwd
        return self._state.cwd if self._state else self.plan.start_directory

    def use(self, plan: Plan, work: Callable[[Sandbox], T], *, repeatable: bool = False) -> T:
        """`repeatable` work is one command: where that provably never arrived, a new sandbox gets it."""
        with self:
            sandbox = self._current(plan)
            try:
                sandbox.sync_cache()
                return work(sandbox)
            except SandboxGone as gone:
                with self._lock, suppress(HermesError):  # there is nothing left to clean up
                    if self.sandbox is sandbox:
                        self._end(f"{_RECREATED} {gone.message.removesuffix(MAY_HAVE_RUN)}".strip())
                if gone.may_have_run or not repeatable:
                    raise
            return self.use(plan, work)

    def close(self) -> None:
        self.closed = True
        with self._lock:
            self._end("")

    def _current(self, plan: Plan) -> Sandbox:
        with self._lock:
            if self.closed:
                raise BackendError("This session is closed.", hint="Open a new one.")
            if self.sandbox and self.sandbox.plan is not plan:
                if plan.fits_sandbox_of(self.sandbox.plan):
                    self.sandbox.follow(plan)
                else:
                    self._end("The settings changed, so the sandbox was recreated. Its jobs have ended.")
            if not self.sandbox:
                if self.plan.backend.name != plan.backend.name:
                    self._state = None
                self.sandbox = Sandbox(plan, self._state)
                if self._notice:
                    self.sandbox.environment.notice(self._notice)
                if not plan.on_host:
                    self._wake = threading.Event()
                    threading.Thread(
                        target=self._reap, args=(self._wake,), name="hermes-reaper", daemon=True
                    ).start()
            self.plan = plan
            return self.sandbox

    def _end(self, notice: str) -> None:
        sandbox, self.sandbox = self.sandbox, None
        self._wake.set()
        if sandbox:
            self._notice = notice
            try:
                if notice:
                    self.before_end(sandbox)
                    self._state = sandbox.environment.state()
            finally:
                sandbox.close()

    def _reap(self, ended: threading.Event) -> None:
        while not ended.wait(self._time_left()):
            with self._lock:
                if ended.is_set() or not self.sandbox or self._time_left() > 0:
                    continue
                try:
                    if self._holds or _has_work(self.sandbox):
                        self._last_used = time.monotonic()
                    else:
                        fate = "resumed" if self.plan.persistent else "recreated without its files"
                        self._end(
                            f"The sandbox was stopped while idle, and {fate}. The shell's state is kept."
                        )
                except Exception as error:
                    self._last_used = time.monotonic()
                    self._notify(self.plan.backend.typed(error, "stop an idle sandbox").message)

    def _time_left(self) -> float:
        lifetime: float = self.plan.scope.get("terminal.lifetime_seconds")
        return min(self._last_used + lifetime - time.monotonic(), threading.TIMEOUT_MAX)


def _has_work(sandbox: Sandbox) -> bool:
    try:
        if sandbox.has_jobs and any(job.running for job in sandbox.jobs.list()):
            return True
        return sandbox.environment.has_background_processes()
    except SandboxGone:
        return False
