"""One stateful shell on the configured backend, with policy in front of it."""

import os
import shlex
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

from hermes_core.config import Scope
from hermes_core.policy import hints, paths
from hermes_core.policy.approval import Verdict
from hermes_core.sessions.backend import Notify
from hermes_core.sessions.calls.file_calls import AnyPath, FileCalls
from hermes_core.sessions.gate import Approve
from hermes_core.sessions.listener import Listener
from hermes_core.sessions.operations import Operation, Operations
from hermes_core.sessions.planning import network
from hermes_core.sessions.planning.choices import Choices
from hermes_core.sessions.planning.plan import Plan
from hermes_core.sessions.sandboxes.sandbox import OpenSandbox
from hermes_core.sessions.stored.named import StoredState
from hermes_sdk import Cancelled, ExecResult, FileError, InputError, Result, Traits
from hermes_sdk.shell.request import Input, Request

if TYPE_CHECKING:  # imported on use, since `hermes run` needs none of them
    from hermes_core.sessions.calls.jobs import SessionJobs
    from hermes_core.sessions.stored.snapshots import Snapshot
    from hermes_sdk.ports import ExposedPort


class Session(FileCalls):
    """What `open_session` gives. It is safe to share between threads, but not with a forked child.

    Its commands run one after another. Processes, file calls and job calls run beside them.

    Args:
        scope: The resolved settings.
        session_id: Keeps the directory and the exports between processes.
        cwd: Where the shell starts.
        approve: Answers approval questions.
        notify: Gets warnings and progress.
    """

    def __init__(
        self,
        scope: Scope,
        session_id: str | None,
        cwd: str | None,
        approve: Approve | None,
        notify: Notify,
        _choices: Choices | None = None,
    ) -> None:
        self.id = os.urandom(12).hex() if session_id is None else session_id
        choices = _choices or Choices()
        try:
            plan = Plan.make(scope, self.id, cwd, notify, choices)
        except BaseException:
            if choices.snapshot:
                choices.snapshot.release(notify)
            raise
        self._stored = (
            None if session_id is None else cache(partial(StoredState, scope.home, session_id=self.id))
        )
        """By the backend's name."""
        state = choices.snapshot.state if choices.snapshot else None
        if self._stored and not state:
            state = self._stored(plan.backend.name).load()
        if state and cwd:
            state = replace(state, cwd=plan.start_directory, must_enter=True)
        self._approve = approve
        self._operations = Operations(plan, state, approve, notify)
        weakref.finalize(self, self._operations.abandon).atexit = False

    @property
    def backend(self) -> str:
        """The name of the backend."""
        return self._operations.plan_in_force.backend.name

    @property
    def traits(self) -> Traits:
        """The backend's six flags."""
        return self._operations.plan_in_force.backend.traits

    @property
    def scope(self) -> Scope:
        """The settings in force."""
        return self._operations.plan_in_force.scope

    @property
    def fresh(self) -> bool:
        """Whether its sandbox is its own. If that is lost, every later call raises `SandboxGone`."""
        return self._operations.plan.choices.fresh

    @property
    def cwd(self) -> str:
        """Where the next command will run."""
        return self._operations.lifecycle.cwd

    @property
    def busy(self) -> bool:
        """Whether a command, a process, a file call or a job call is under way."""
        return self._operations.busy

    @property
    def closed(self) -> bool:
        """Whether `close` was called."""
        return self._operations.lifecycle.closed

    @property
    def jobs(self) -> "SessionJobs":
        """Background jobs."""
        from hermes_core.sessions.calls.jobs import SessionJobs

        return SessionJobs(self._operations, self)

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
        """Runs a command in the shell, which keeps its directory, variables and functions for the next.

        Args:
            command: Shell code.
            timeout: Seconds from its start until it is killed inside the sandbox.
            cwd: A directory for this command alone.
            stdin: Its input: text, bytes or a binary file.
            env: Variables for this command alone.
            on_output: Called with masked text as it arrives.
            on_bytes: Called with the exact bytes as they arrive.
            approve: Answers an approval question, in place of the session's callback.
            cancel: Setting it stops the command.
            max_output: How many bytes of output to keep, from the head and the tail.
        """
        request = self._request(command, timeout, cwd, stdin, env, cancel, max_output)
        action = "run the command, which may have run"
        operation = Operation("command", action, request.cancel, command, cwd=request.cwd, approve=approve)
        operation.has_input = stdin is not None
        listener = None
        if on_output or on_bytes:
            listener = Listener(self._operations.plan.backend.mask, on_output, on_bytes)
            request.output.listener = operation.callback = listener

        def run(sandbox: OpenSandbox) -> Result:
            request.env = self._operations.permitted(request.env)
            result = sandbox.runtime.run(request)
            result.notices.extend(self._store(sandbox))
            return result

        try:
            result = self._operations.perform(operation, run)
        except Cancelled:
            return Result("", 130, False, True, False, 0, self.cwd, [], self.backend, 0.0)
        if listener:
            listener.finish()
        return result

    def exec(
        self,
        command: str | Sequence[AnyPath],
        *,
        stdin: Input | None = None,
        cwd: AnyPath | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        timeout: float | None = None,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
        max_output: int | None = None,
    ) -> ExecResult:
        """Runs a process beside the shell, with the shell's directory and exports. It changes neither.

        Args:
            command: A program and its arguments, or a script as one string. Policy applies as to any command.
            stdin: Its input: text, bytes or a binary file.
            cwd: Its directory, in place of the shell's.
            env: More variables.
            user: A user's name or id to run as. Raises `Unsupported` where the sandbox cannot switch.
            timeout: Seconds from its start until it is killed inside the sandbox.
            approve: Answers an approval question, in place of the session's callback.
            cancel: Setting it stops the process.
            max_output: How many bytes of each stream to keep, from the head and the tail.
        """
        text = command if isinstance(command, str) else _joined(command)
        script = command if isinstance(command, str) else f"exec {text}"
        request = self._request(script, timeout, cwd, stdin, env, cancel, max_output).as_process(user)
        action = "run the process, which may have run"
        operation = Operation("process", action, request.cancel, text, cwd=request.cwd, approve=approve)
        operation.has_input = stdin is not None

        def start(sandbox: OpenSandbox) -> ExecResult:
            request.env = self._operations.permitted(request.env)
            return sandbox.runtime.exec(request)

        try:
            return self._operations.perform(operation, start)
        except Cancelled:
            return ExecResult(b"", b"", 130, False, True, False, [], self.backend, 0.0)

    async def arun(self, command: str, *args: Any, **kwargs: Any) -> Result:
        """`run` for asyncio. Cancelling the task stops the command. Callbacks run on another thread.

        Args:
            command: Shell code.
            *args: As for `run`.
            **kwargs: As for `run`.
        """
        from hermes_core.sessions.awaiting import await_in_thread

        return await await_in_thread(lambda: self.run(command, *args, **kwargs))

    def expose(self, port: int, *, cancel: threading.Event | None = None) -> "ExposedPort":
        """Makes a port of the sandbox reachable on the host's loopback, until the session is closed.

        Args:
            port: Where the server listens, or will. Asking again gives the same address.
            cancel: Setting it ends this call with `Cancelled`.
        """
        from hermes_core.sessions.calls.ports import expose

        return expose(self._operations, port, cancel)

    @property
    def ports(self) -> list["ExposedPort"]:
        """The ports that are exposed now."""
        return [each for each in self._operations.exposed.copy().values() if not each.closed]

    def snapshot(self, *, cancel: threading.Event | None = None) -> "Snapshot":
        """Saves the files and the shell's directory and exports, once the shell is free.

        Args:
            cancel: Setting it ends this call with `Cancelled`, and nothing is kept.
        """
        from hermes_core.sessions.calls.saving import take_snapshot

        stored = take_snapshot(self._operations, cancel, for_a_fork=False)
        stored.release(self._operations.notify)
        return stored.described()

    def fork(self, *, cancel: threading.Event | None = None) -> "Session":
        """A fresh session with these settings and callbacks, from a snapshot that goes when it is closed.

        Args:
            cancel: Setting it ends this call with `Cancelled`.
        """
        from hermes_core.sessions.calls.saving import take_snapshot

        choices = Choices(fresh=True, snapshot=take_snapshot(self._operations, cancel, for_a_fork=True))
        return Session(
            self._operations.plan.scope, None, None, self._approve, self._operations.notify, choices
        )

    def cancel(self) -> None:
        """Stops all that is under way. Commands that wait for the shell still run, and jobs run on.

        `run` and `exec` then return a result marked as cancelled. File and job calls raise `Cancelled`.
        """
        self._operations.cancel()

    def explain(self, command: str) -> Verdict:
        """What policy would say to a command. Nothing runs.

        Args:
            command: Shell code.
        """
        Request.checked(command, 1)
        return self._operations.gate.judge(self._operations.plan_in_force, command, self.cwd)

    def take_notices(self) -> list[str]:
        """What the next result would carry in `notices`, for a caller whose last call had no such result."""
        return self._operations.take_notices()

    def cache_path(self, host_path: AnyPath) -> str:
        """Where a file of the host's cache lies inside the backend.

        Args:
            host_path: A path below the profile's `cache` directory.
        """
        return paths.cache_path(host_path, self.scope.home / "cache", self.traits)

    def prompt_hints(self) -> str:
        """Text that tells a model where its commands run. It starts no sandbox."""
        from hermes_core.sessions.planning.host_facts import host_facts

        backend = self._operations.plan_in_force.backend
        with backend.errors("describe itself"):
            place = backend.provider.env_description
        text = hints.prompt_hints(
            backend.name, place, self.traits, self.cwd, lambda: host_facts(backend.provider_scope)
        )
        return f"{text}\n{network.described(self.scope)}".rstrip()

    def mask(self, text: str) -> str:
        """Hides the values of credentials, as in a command's output.

        Args:
            text: Any text that a model or a log will see.
        """
        return self._operations.plan.backend.mask(text)

    def reload(self) -> None:
        """Reads the settings and .env files again. They apply from the next command on.

        The administrator's pins need no call: an open session follows those by itself.
        Where new settings would cost a fresh sandbox its files, this raises and changes nothing.
        """
        self._operations.reloader.reload(self.close)

    def close(self) -> None:
        """Stops all that runs, jobs included, and cleans up the sandbox unless others use it."""
        self._operations.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _request(
        self,
        command: str,
        timeout: float | None,
        cwd: AnyPath | None,
        stdin: Input | None,
        env: Mapping[str, str] | None,
        cancel: threading.Event | None,
        max_output: int | None,
    ) -> Request:
        terminal = self._operations.plan_in_force.backend.terminal
        return Request.checked(
            command,
            terminal["timeout"] if timeout is None else timeout,
            cwd=os.fspath(cwd) if cwd else None,
            env=env,
            stdin=stdin,
            cancel=cancel,
            max_output=terminal["max_output_bytes"] if max_output is None else max_output,
        )

    def _store(self, sandbox: OpenSandbox) -> list[str]:
        plan = sandbox.plan
        if self._stored and (state := sandbox.environment.state()):
            try:
                mask = plan.backend.mask.including(plan.passed_through)
                if dropped := self._stored(plan.backend.name).save(state, plan.backend.secret_keys, mask):
                    return [f"Not kept for the next process, since a secret is in it: {', '.join(dropped)}."]
            except FileError as error:
                return [f"The session's state was not saved: {error.message}"]
        return []


def _joined(argv: Sequence[AnyPath]) -> str:
    words = (
        [os.fspath(word) if isinstance(word, os.PathLike) else word for word in argv]
        if isinstance(argv, Sequence)
        else []
    )
    if not words or not all(isinstance(word, str) for word in words):
        raise InputError("A process is a script, or a list of strings with at least the program in it.")
    if not words[0] or words[0].startswith("-"):
        raise InputError(
            f"{words[0]!r} is not a program.", hint="Write a name that starts with `-` as `./-name`."
        )
    return shlex.join(words)
