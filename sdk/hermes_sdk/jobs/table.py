"""What the host knows of each job."""

import builtins
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hermes_sdk._waiting import Waiting, current_cancel, pause, raise_if_cancelled
from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.errors import Cancelled, HermesError, InputError
from hermes_sdk.files.receive import require_range
from hermes_sdk.jobs.directory import JobDirectory, Process

_LONGEST_PAUSE = 0.5
_KEPT_BYTES = 1_000_000
"""Of each job's output, when its sandbox is stopped or replaced."""


@dataclass(frozen=True)
class JobInfo:
    """A job, as it was when it was last looked at.

    Attributes:
        id: What the other calls know it by.
        command: What it runs.
        running: Whether it still does.
        exit_code: None while it runs, and when it vanished without one, as in a restart of the sandbox.
        output_bytes: The size of its log.
        killed: Whether `kill` ended it.
    """

    id: str
    command: str
    running: bool = True
    exit_code: int | None = None
    output_bytes: int = 0
    killed: bool = False


@dataclass
class _Job:
    info: JobInfo
    process: Process
    directory: JobDirectory | None
    """None once its sandbox has ended. `kept` is then all that is left of its output."""
    kept: bytes = b""


class _Table:
    """No call waits for another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: dict[str, _Job] = {}
        self._directory: JobDirectory | None = None

    def poll(self, id: str) -> JobInfo:
        """Looks at a job.

        Args:
            id: The job's id.
        """
        job = self._known(id)
        self._refresh([job])
        return job.info

    def list(self) -> builtins.list[JobInfo]:
        """Every job, oldest first. It asks the sandbox only about those that were still running."""
        jobs = self._all()
        self._refresh(job for job in jobs if job.info.running)
        return [job.info for job in jobs]

    def read(self, id: str, offset: int = 0, limit: int = 1_000_000) -> bytes:
        """What a job has printed, both streams merged.

        Args:
            id: The job's id.
            offset: The first byte to return.
            limit: The most bytes to return.
        """
        require_range(offset, limit)
        job = self._known(id)
        directory = job.directory
        return directory.read(id, offset, limit) if directory else job.kept[offset : offset + limit]

    def wait(self, id: str, timeout: float | None = None) -> JobInfo:
        """Returns when the job ends or the time is up; `running` tells which.

        Args:
            id: The job's id.
            timeout: Seconds, or None for no limit.
        """
        return self._wait(id, timeout, self.poll)

    def kill(self, id: str) -> JobInfo:
        """Ends a job's whole process tree, and what it left behind if it has already exited.

        Args:
            id: The job's id.
        """
        job = self._known(id)
        was_running = self.poll(id).running
        if directory := job.directory:
            directory.stop(job.process)
            with self._lock:
                job.info = replace(job.info, killed=job.info.killed or was_running)
        return self.poll(id)

    def close(self) -> None:
        """Kills every job and removes their files."""
        try:
            self._remove_directory()
        finally:
            self._jobs = {}

    def _start(
        self,
        environment: ShellEnvironment,
        command: str,
        cwd: str | None,
        env: Mapping[str, str] | None,
        owner: str,
    ) -> JobInfo:
        if not isinstance(command, str) or not command.strip() or "\0" in command:
            raise InputError(
                "A job needs a command, with no NUL character in it.", hint="Pass a shell command."
            )
        with self._lock:
            if not self._directory or self._directory.environment is not environment:
                self._directory = JobDirectory(environment, owner)
            directory = self._directory
        info = JobInfo(f"job-{os.urandom(4).hex()}", command)
        self._jobs[info.id] = _Job(info, directory.start(info.id, command, cwd, env), directory)
        return info

    def _wait(self, id: str, timeout: float | None, poll: Callable[[str], JobInfo]) -> JobInfo:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        job, seconds = self._known(id), 0.01
        with Waiting(current_cancel(), deadline), suppress(Cancelled):
            while poll(id).running and (left := deadline - time.monotonic()) > 0:
                pause(min(seconds, left))
                seconds = min(seconds * 1.5, _LONGEST_PAUSE)
        raise_if_cancelled()
        return job.info

    def _remove_directory(self) -> None:
        directory, self._directory = self._directory, None
        if directory:
            jobs = [job for job in self._all() if job.directory]
            for job in jobs:
                job.directory, job.info = None, replace(job.info, running=False, output_bytes=len(job.kept))
            directory.remove([job.process for job in jobs])

    def _all(self) -> Sequence[_Job]:
        return [*self._jobs.values()]

    def _known(self, id: str) -> _Job:
        if id not in self._jobs:
            known = ", ".join([*self._jobs]) or "none"
            raise InputError(f"There is no job {id!r}.", hint=f"The jobs of this session: {known}.")
        return self._jobs[id]

    def _refresh(self, jobs: Iterable[_Job]) -> None:
        asked = {
            job.info.id: job
            for job in jobs
            if job.directory and (job.info.running or job.info.exit_code is not None)
        }
        if not (asked and (directory := self._directory)):
            return
        for id, code, size in directory.report(job.process for job in asked.values()):
            with self._lock:
                job = asked[id]
                job.info = replace(job.info, output_bytes=int(size))
                if job.info.running and code != "running":
                    job.info = replace(
                        job.info, running=False, exit_code=None if code == "lost" else int(code)
                    )
                    job.process = job.process._replace(identity="")  # its number may soon be another's


class Jobs(_Table):
    """The background jobs of one environment.

    Args:
        environment: Where they run.
    """

    def __init__(self, environment: ShellEnvironment) -> None:
        super().__init__()
        self._environment = environment

    def start(self, command: str, *, cwd: str | None = None, env: Mapping[str, str] | None = None) -> JobInfo:
        """Starts a job with the shell's directory, variables, functions and aliases, and returns at once.

        Args:
            command: Shell code.
            cwd: A directory for this job alone.
            env: Variables for this job alone.
        """
        return self._start(self._environment, command, cwd, env, "sdk")


class LastingJobs(_Table):
    """A session's jobs, whose results outlive the sandboxes that they ran in."""

    start_in = _Table._start
    wait_with = _Table._wait

    def retire(self) -> None:
        """Keeps the results of the jobs in a sandbox that is about to end, and stops them."""
        with suppress(HermesError):  # it may be gone already
            for job in self._all():
                if job.directory:
                    self._refresh([job])
                    job.kept = self.read(job.info.id, 0, _KEPT_BYTES)
        with suppress(HermesError):
            self._remove_directory()
