"""A session's background jobs: the same policy as its commands, and masked output."""

import codecs
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from hermes_core.sessions.gate import Approve
from hermes_core.sessions.sandbox import Sandbox
from hermes_sdk import HermesError, InputError
from hermes_sdk.jobs import JobInfo, Jobs

if TYPE_CHECKING:
    from hermes_core.sessions.session import Session

T = TypeVar("T")
_KEPT_BYTES = 1_000_000
"""Of each job's output, when its sandbox is reaped or replaced."""


class JobOutput(NamedTuple):
    text: str
    next_offset: int


class SessionJobs:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._retired: dict[str, tuple[JobInfo, bytes]] = {}
        self._live: dict[str, JobInfo] = {}

    def start(
        self,
        command: str,
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        approve: Approve | None = None,
    ) -> JobInfo:
        session = self._session
        with session._lifecycle:
            admission = session._admit(command, 1, cwd, env, approve)
            env = session._without_credentials(env)
            try:
                job = session._use(
                    "start a job", lambda box: box.jobs.start(command, cwd=cwd, env=env), admission.plan
                )
            except HermesError as error:
                admission.report(background=True, error=error.message)
                raise
        admission.report(background=True)
        return self._seen(job)

    def poll(self, id: str) -> JobInfo:
        return (
            self._retired[id][0]
            if id in self._retired
            else self._seen(self._ask(id, lambda jobs: jobs.poll(id)))
        )

    def kill(self, id: str) -> JobInfo:
        return (
            self._retired[id][0]
            if id in self._retired
            else self._seen(self._ask(id, lambda jobs: jobs.kill(id)))
        )

    def wait(self, id: str, timeout: float | None = None) -> JobInfo:
        """Returns when the job ends or the time is up; `running` tells which."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (job := self.poll(id)).running and (left := deadline - time.monotonic()) > 0:
            self._ask(id, lambda jobs: jobs.wait(id, min(left, 2)))
        return job

    def read(self, id: str, offset: int = 0, limit: int = 1_000_000) -> JobOutput:
        """About `limit` bytes of output. It ends neither inside a character nor inside a credential."""
        if offset < 0 or limit < 0:
            raise InputError("The offset and the limit cannot be negative.", hint="Both count bytes.")
        mask, running = self._session._plan.backend.mask, self.poll(id).running
        secrets = [secret.encode("utf-8", "replace") for secret in mask.secrets]
        margin = max(map(len, secrets), default=0) + 4
        first = max(0, offset - margin)
        data = self._bytes(id, first, offset - first + limit + margin)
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

    def list(self) -> list[JobInfo]:
        if self._live:
            for job in self._session._use("list the jobs", lambda sandbox: sandbox.jobs.list()):
                self._seen(job)
        return [*(job for job, _ in self._retired.values()), *self._live.values()]

    def retire(self, sandbox: Sandbox) -> None:
        """Keeps the results of a sandbox that is about to end."""
        for id, job in self._live.items():
            output = b""
            with suppress(HermesError):  # it may be gone already
                job, output = (
                    replace(sandbox.jobs.poll(id), command=job.command),
                    sandbox.jobs.read(id, 0, _KEPT_BYTES),
                )
            self._retired[id] = replace(job, running=False, output_bytes=len(output)), output
        self._live.clear()

    def _bytes(self, id: str, offset: int, limit: int) -> bytes:
        if id in self._retired:
            return self._retired[id][1][offset : offset + limit]
        return self._ask(id, lambda jobs: jobs.read(id, offset, limit))

    def _ask(self, id: str, question: Callable[[Jobs], T]) -> T:
        if id not in self._live:
            known = ", ".join([*self._retired, *self._live]) or "none"
            raise InputError(f"There is no job {id!r}.", hint=f"The jobs of this session: {known}.")
        return self._session._use("look at a job", lambda sandbox: question(sandbox.jobs))

    def _seen(self, job: JobInfo) -> JobInfo:
        self._live[job.id] = replace(job, command=self._session.mask(job.command))
        return self._live[job.id]
