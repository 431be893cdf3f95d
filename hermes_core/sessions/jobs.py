"""A session's background jobs: the same policy as its commands, and masked output."""

import builtins
import codecs
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from shlex import quote
from typing import NamedTuple, TypeVar

from hermes_core.sessions.gate import Approve
from hermes_core.sessions.operations import Operation, Operations
from hermes_sdk._waiting import cancel_of
from hermes_sdk.files.receive import require_range
from hermes_sdk.jobs import JobInfo
from hermes_sdk.shell.request import Request

T = TypeVar("T")


class JobOutput(NamedTuple):
    """A part of a job's output.

    Attributes:
        text: Both streams merged, with credentials masked.
        next_offset: Where the next read should start, in bytes.
    """

    text: str
    next_offset: int


class SessionJobs:
    """What `session.jobs` gives. No call waits for the shell's command, unless the backend takes turns."""

    def __init__(self, _operations: Operations, _session: object) -> None:
        self._operations = _operations
        self._table = _operations.lifecycle.jobs
        self._session = _session  # which would count as dropped without it

    def start(
        self,
        command: str,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
    ) -> JobInfo:
        """Starts a job with the shell's directory, variables, functions and aliases, and returns at once.

        Args:
            command: Shell code. Policy applies as to any command.
            cwd: A directory for this job alone.
            env: Variables for this job alone.
            approve: Answers an approval question, in place of the session's callback.
            cancel: Setting it ends this call with `Cancelled`. It does not end a job that has started.
        """
        directory = os.fspath(cwd) if cwd else None
        Request.checked(command, 1, cwd=directory, env=env)
        job = self._operations.perform(
            Operation("job", "start a job", cancel_of(cancel), command, cwd=directory, approve=approve),
            lambda sandbox: self._table.start_in(
                sandbox.environment, command, directory, self._operations.permitted(env), sandbox.owner
            ),
        )
        return self._masked(job)

    def poll(self, id: str, *, cancel: threading.Event | None = None) -> JobInfo:
        """Looks at a job.

        Args:
            id: The job's id.
            cancel: Setting it ends this call with `Cancelled`.
        """
        return self._masked(self._visit(cancel, lambda: self._table.poll(id)))

    def kill(self, id: str, *, cancel: threading.Event | None = None) -> JobInfo:
        """Ends a job's whole process tree, and what it left behind if it has already exited.

        Args:
            id: The job's id.
            cancel: Setting it ends this call with `Cancelled`.
        """
        operation = Operation("visit", "kill a job", cancel_of(cancel), f"kill {quote(str(id))}", "kill_job")
        visit = self._operations.lifecycle.visit
        return self._masked(self._operations.attend(operation, lambda _: visit(lambda: self._table.kill(id))))

    def wait(
        self, id: str, timeout: float | None = None, *, cancel: threading.Event | None = None
    ) -> JobInfo:
        """Returns when the job ends or the time is up; `running` tells which.

        Args:
            id: The job's id.
            timeout: Seconds, or None for no limit.
            cancel: Setting it ends this call with `Cancelled`. The job runs on.
        """
        operation = Operation("visit", "wait for a job", cancel_of(cancel))
        return self._masked(
            self._operations.attend(operation, lambda _: self._table.wait_with(id, timeout, self.poll))
        )

    def read(
        self, id: str, offset: int = 0, limit: int = 1_000_000, *, cancel: threading.Event | None = None
    ) -> JobOutput:
        """A part of a job's output, which ends neither inside a character nor inside a credential.

        Args:
            id: The job's id.
            offset: The first byte to return.
            limit: About how many bytes to return.
            cancel: Setting it ends this call with `Cancelled`.
        """
        require_range(offset, limit)
        mask, running = self._operations.plan.backend.mask, self.poll(id, cancel=cancel).running
        secrets = [secret.encode("utf-8", "replace") for secret in mask.secrets]
        margin = max(map(len, secrets), default=0) + 4
        first = max(0, offset - margin)
        data = self._visit(cancel, lambda: self._table.read(id, first, offset - first + limit + margin))
        start, end = offset - first, min(len(data), offset - first + limit)
        if running and end == len(data):
            text = data.decode("utf-8", "ignore")
            end -= len(text[len(text) - mask.unfinished(text) :].encode())
        while end < len(data) and data[end] & 0xC0 == 0x80 and end < offset - first + limit + 3:
            end += 1
        for secret in secrets:
            if (found := data.find(secret, max(0, start - len(secret) + 1), start + len(secret) - 1)) >= 0:
                start = found
            if (found := data.find(secret, max(0, end - len(secret) + 1), end + len(secret) - 1)) >= 0:
                end = found + len(secret)
        text, used = codecs.utf_8_decode(data[start:end], "replace", not running)
        return JobOutput(mask(text), max(offset, first + start + used))

    def list(self, *, cancel: threading.Event | None = None) -> builtins.list[JobInfo]:
        """Every job of the session, oldest first.

        Args:
            cancel: Setting it ends this call with `Cancelled`.
        """
        return [*map(self._masked, self._visit(cancel, self._table.list))]

    def _visit(self, cancel: threading.Event | None, look: Callable[[], T]) -> T:
        operation = Operation("visit", "look at a job", cancel_of(cancel))
        return self._operations.attend(operation, lambda _: self._operations.lifecycle.visit(look))

    def _masked(self, job: JobInfo) -> JobInfo:
        return replace(job, command=self._operations.plan.backend.mask(job.command))
