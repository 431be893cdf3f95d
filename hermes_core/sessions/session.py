"""One stateful shell on the configured backend, with policy in front of it."""

import os
import posixpath
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar

from hermes_core.config import Launch, Scope, resolve
from hermes_core.policy import hints, paths
from hermes_core.policy.approval import Verdict
from hermes_core.sessions import exits
from hermes_core.sessions.backend import Notify, log_warning
from hermes_core.sessions.gate import Admission, Approve, Gate
from hermes_core.sessions.lifecycle import Lifecycle
from hermes_core.sessions.listener import Listener
from hermes_core.sessions.named import StoredState
from hermes_core.sessions.plan import Plan
from hermes_core.sessions.result import Result
from hermes_core.sessions.sandbox import Sandbox
from hermes_sdk import BackendError, FileError, HermesError, Traits
from hermes_sdk.shell.base import check_command, used_from_a_callback
from hermes_sdk.shell.request import POLL_SECONDS, Input

if TYPE_CHECKING:
    from hermes_core.sessions.jobs import SessionJobs

T = TypeVar("T")
AnyPath = str | os.PathLike[str]
Progress = Callable[[int, int], None]


def open_session(
    backend: str | None = None,
    profile: str | None = None,
    session_id: str | None = None,
    cwd: AnyPath | None = None,
    overlay: Mapping[str, Any] | None = None,
    approve: Approve | None = None,
    *,
    notify: Notify | None = None,
    launch: Launch | None = None,
) -> "Session":
    """Reads the settings as they are now. The sandbox is created on first use.

    A `session_id` keeps the directory and the exports between processes. `approve` answers approval
    questions, and `notify` gets warnings and progress, which otherwise go to the logger `hermes`.
    """
    base = launch or Launch.capture(overlay=overlay)
    merged = {**base.overlay, **(overlay or {})} if launch else base.overlay
    launch = replace(base, backend=backend or base.backend, profile=profile or base.profile, overlay=merged)
    return Session(
        resolve(launch), session_id, os.fspath(cwd) if cwd else None, approve, notify or log_warning
    )


class Session:
    """Safe to share between threads. Its commands run one after another."""

    def __init__(
        self, scope: Scope, session_id: str | None, cwd: str | None, approve: Approve | None, notify: Notify
    ) -> None:
        self.id = os.urandom(12).hex() if session_id is None else session_id
        self._notify = notify
        self._plan = Plan.make(scope, self.id, cwd, notify)
        self._gate = Gate(approve)
        self._stored = None if session_id is None else StoredState(scope.home, self.backend, self.id)
        state = self._stored.load() if self._stored else None
        if state and cwd:
            state = replace(state, cwd=self._plan.start_directory, must_enter=True)
        self._lifecycle = Lifecycle(self._plan, state, notify)
        self._turn = threading.Lock()
        self._running: threading.Event | None = None
        self._running_thread = 0
        exits.watch(self)

    @property
    def backend(self) -> str:
        return self._plan.backend.name

    @property
    def traits(self) -> Traits:
        return self._plan.backend.traits

    @property
    def scope(self) -> Scope:
        return self._plan.scope

    @property
    def cwd(self) -> str:
        return self._lifecycle.cwd

    @property
    def busy(self) -> bool:
        return self._turn.locked()

    @property
    def closed(self) -> bool:
        return self._lifecycle.closed

    # Commands

    def run(
        self,
        command: str,
        timeout: float | None = None,
        cwd: AnyPath | None = None,
        stdin: Input | None = None,
        env: Mapping[str, str] | None = None,
        on_output: Callable[[str], object] | None = None,
        *,
        on_bytes: Callable[[bytes], object] | None = None,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
        max_output: int | None = None,
    ) -> Result:
        """`cwd` and `env` last for this call. `on_output` gets masked text, `on_bytes` exact bytes."""
        terminal = self._plan.backend.provider_scope.terminal
        timeout = terminal["timeout"] if timeout is None else timeout
        directory, cancel = os.fspath(cwd) if cwd else None, cancel or threading.Event()
        listener = Listener(self._plan.backend.mask, on_output, on_bytes) if on_output or on_bytes else None

        def execute(sandbox: Sandbox) -> dict[str, Any]:
            return sandbox.environment.execute(
                command,
                timeout,
                cwd=directory,
                stdin_data=stdin,
                env=self._without_credentials(env),
                on_output=listener,
                cancel=cancel,
                max_output=terminal["max_output_bytes"] if max_output is None else max_output,
            )

        if not self._wait_for_turn(cancel):
            return Result("", 130, False, True, False, 0, self.cwd, [], self.backend, 0.0)
        try:
            self._running, self._running_thread = cancel, threading.get_ident()
            with self._lifecycle:
                admission = self._admit(command, timeout, directory, env, approve)
                return self._execute(admission, execute, listener)
        finally:
            self._running, self._running_thread = None, 0
            self._turn.release()

    async def arun(self, command: str, *args: Any, **kwargs: Any) -> Result:
        """`run` for asyncio. Cancelling the task stops the command. Callbacks run on another thread."""
        from hermes_core.sessions.awaiting import await_in_thread

        cancel = kwargs.pop("cancel", None) or threading.Event()
        return await await_in_thread(lambda: self.run(command, *args, cancel=cancel, **kwargs), cancel)

    def cancel(self) -> None:
        """Stops the running command, whose `run` returns a result marked as cancelled."""
        if running := self._running:
            running.set()

    def explain(self, command: str) -> Verdict:
        check_command(command, 1, None, None)
        return self._gate.judge(self._plan, command, self.cwd)

    @cached_property
    def jobs(self) -> "SessionJobs":
        from hermes_core.sessions.jobs import SessionJobs

        jobs = SessionJobs(self)
        self._lifecycle.before_end = jobs.retire
        return jobs

    # Files. Their contents are never masked.

    def read_file(self, path: AnyPath) -> bytes:
        return self._use("read a file", lambda sandbox: sandbox.files.read(path))

    def write_file(self, path: AnyPath, data: bytes | str | IO[bytes]) -> None:
        self._use("write a file", lambda sandbox: sandbox.files.write(path, data))

    def is_directory(self, path: AnyPath) -> bool:
        return self._use("look at a path", lambda sandbox: sandbox.files.is_directory(path))

    def upload(self, host_path: AnyPath, path: AnyPath, progress: Progress | None = None) -> list[str]:
        """Copies a file or a tree into the sandbox, and returns the names that it left out."""
        return self._use("upload", lambda sandbox: sandbox.files.upload(host_path, path, progress))

    def download(self, path: AnyPath, host_path: AnyPath, progress: Progress | None = None) -> list[str]:
        """Copies a file or a tree out of the sandbox, and returns the names that it left out."""
        return self._use("download", lambda sandbox: sandbox.files.download(path, host_path, progress))

    def cache_path(self, host_path: AnyPath) -> str:
        """Where a file of the host's cache lies inside the backend."""
        return paths.cache_path(host_path, self.scope.home / "cache", self.traits)

    # The session itself

    def prompt_hints(self) -> str:
        """Text that tells a model where its commands run. It starts no sandbox."""
        from hermes_core.sessions.host_facts import host_facts

        backend = self._plan.backend
        with backend.errors("describe itself"):
            place = backend.provider.env_description
        return hints.prompt_hints(
            backend.name, place, self.traits, self.cwd, lambda: host_facts(backend.provider_scope)
        )

    def mask(self, text: str) -> str:
        return self._plan.backend.mask(text)

    def reload(self) -> None:
        """Reads the settings and .env files again. They apply from the next command on."""
        scope = self.scope.reload()
        try:
            plan = Plan.make(scope, self.id, self._plan.cwd, self._notify)
        except HermesError:
            if scope.get("terminal.backend") != self.backend or not scope.allows(self.backend):
                self.close()  # its commands are now meant for another place
            raise
        if self._stored and plan.backend.name != self.backend:
            self._stored = StoredState(scope.home, plan.backend.name, self.id)
        self._plan = plan

    def close(self) -> None:
        """Stops the running command and the jobs, and cleans up the sandbox unless others use it."""
        self.cancel()
        self._refuse_callbacks()
        exits.forget(self)
        self._lifecycle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _refuse_callbacks(self) -> None:
        if self._running_thread == threading.get_ident():
            raise used_from_a_callback()

    def _wait_for_turn(self, cancel: threading.Event) -> bool:
        self._refuse_callbacks()
        while not self._turn.acquire(timeout=POLL_SECONDS):
            if cancel.is_set():
                return False
        return True

    def _admit(
        self,
        command: str,
        timeout: float,
        cwd: str | None,
        env: Mapping[str, str] | None,
        approve: Approve | None,
    ) -> Admission:
        if self.closed:
            raise BackendError("This session is closed.", hint="Open a new one.")
        check_command(command, timeout, cwd, env)
        where = self.cwd if not cwd else cwd if cwd.startswith("~") else posixpath.join(self.cwd, cwd)
        return self._gate.admit(self._plan, command, where, approve)

    def _execute(
        self, admission: Admission, execute: Callable[[Sandbox], dict[str, Any]], listener: Listener | None
    ) -> Result:
        plan = admission.plan
        try:
            raw = self._lifecycle.use(plan, execute, repeatable=True)
        except BaseException as error:
            if not isinstance(error, Exception) or (listener and error is listener.error):
                admission.report(cancelled=True)
                raise
            typed = plan.backend.typed(error, "run the command, which may have run")
            admission.report(error=typed.message)
            raise typed from None
        code, timed_out, cancelled = raw["exit_code"], raw["timed_out"], raw["cancelled"]
        admission.report(exit_code=code, timed_out=timed_out, cancelled=cancelled)
        if listener:
            listener.finish()
        mask = plan.backend.mask
        notices = [mask(notice) for notice in (*raw["notices"], *self._store(plan))]
        output = mask.truncated(raw["output"]) if raw["truncated"] else mask(raw["output"])
        duration = time.monotonic() - admission.started_at
        sizes = raw["truncated"], raw["total_bytes"]
        return Result(
            output, code, timed_out, cancelled, *sizes, raw["cwd"], notices, plan.backend.name, duration
        )

    def _store(self, plan: Plan) -> list[str]:
        sandbox = self._lifecycle.sandbox
        if self._stored and sandbox and (state := sandbox.environment.state()):
            try:
                mask = plan.backend.mask.including(plan.passed_through)
                if dropped := self._stored.save(state, plan.backend.secret_keys, mask):
                    return [f"Not kept for the next process, since a secret is in it: {', '.join(dropped)}."]
            except FileError as error:
                return [f"The session's state was not saved: {error.message}"]
        return []

    def _without_credentials(self, env: Mapping[str, str] | None) -> Mapping[str, str] | None:
        if not env:
            return None
        secret_keys = self._plan.backend.secret_keys
        for name in secret_keys.intersection(env):
            self._notify(f"{name} is a backend's credential, so the command does not get it.")
        return {name: value for name, value in env.items() if name not in secret_keys}

    def _use(self, action: str, work: Callable[[Sandbox], T], plan: Plan | None = None) -> T:
        plan = plan or self._plan
        with plan.backend.errors(action):
            return self._lifecycle.use(plan, work)
