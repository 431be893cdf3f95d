"""What the host knows of each job."""

import builtins
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

from hermes_sdk._waiting import Holding, Waiting, current_cancel, pause, raise_if_cancelled
from hermes_sdk.environment import ShellEnvironment
from hermes_sdk.errors import Cancelled, HermesError, InputError
from hermes_sdk.files.receive import require_range
from hermes_sdk.jobs.conditions import Condition, Until
from hermes_sdk.jobs.directory import JobDirectory
from hermes_sdk.jobs.job import Job, JobInfo
from hermes_sdk.jobs.line import Size
from hermes_sdk.shell.quoting import to_bytes

_LONGEST_PAUSE = 0.5
_KEPT_BYTES = 1_000_000
"""Of each job's output, when its sandbox is stopped or replaced."""


class _Table:
    """No call waits for another, except that waits for one job share their looks at it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: dict[str, Job] = {}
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
        if data := job.read(offset, limit):
            job.read_to = max(job.read_to, offset + len(data))
        return data

    def wait(
        self,
        id: str,
        timeout: float | None = None,
        *,
        until: Until = "exit",
        pattern: str | None = None,
        offset: int | None = None,
    ) -> JobInfo:
        """Returns when the job ends, the time is up, `until` holds or `pattern` matches.

        Args:
            id: The job's id.
            timeout: Seconds, or None for no limit.
            until: "input" also returns when the job waits for input, and "output" when there is new output.
            pattern: A regular expression, which is looked for in the output without its escapes.
            offset: Where new output starts. By default that is after the last read, and for a pattern
                after the last write.
        """
        return self._wait(Condition(self._known(id), timeout, until, pattern, offset), lambda look: look())

    def write(self, id: str, data: str | bytes) -> JobInfo:
        """Sends input. The result's `output_bytes` is where the job's answer will start.

        Args:
            id: The job's id.
            data: Bytes go as they are. In text for a terminal, a newline is the Enter key.
        """
        job = self._known(id)
        return job.write(encoded(data, job.info.tty))

    def close_input(self, id: str) -> JobInfo:
        """Closes a job's pipe after what was written. On a terminal it presses Ctrl-D.

        Args:
            id: The job's id.
        """
        job = self._known(id)
        with Holding(job.writing):
            if job.info.stdin and (job.input_closed or not self.poll(id).running):
                return job.info
            if job.info.tty:
                return self.write(id, b"\4")
            job.open_line().close_input()
            job.input_closed = True
        return replace(job.info, waiting_for_input=False)

    def resize(self, id: str, rows: int, columns: int) -> JobInfo:
        """Changes the size of a job's terminal, which tells the program.

        Args:
            id: The job's id.
            rows: Its height.
            columns: Its width.
        """
        job, size = self._known(id), Size.checked((rows, columns))
        job.require_terminal()
        line = job.line
        if (info := self.poll(id)).running and line:
            job.size = size
            job.sizes.append((info.output_bytes, size))
            line.resize(size)
        return replace(job.info, waiting_for_input=False)

    def kill(self, id: str) -> JobInfo:
        """Ends a job's whole process tree, and what it left behind if it has already exited.

        Args:
            id: The job's id.
        """
        job = self._known(id)
        self._ask_files([job])  # whatever holds its input may be what hangs
        if directory := job.directory:
            was_killed = job.info.killed
            job.update(killed=was_killed or job.info.running)  # first, for a wait on another thread
            try:
                directory.stop(job.process)
            except BaseException:
                job.update(killed=was_killed or (job.info.killed and not job.info.running))
                raise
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
        tty: bool = False,
        stdin: bool = False,
        size: tuple[int, int] = (24, 80),
    ) -> JobInfo:
        if not isinstance(command, str) or not command.strip() or "\0" in command:
            raise InputError(
                "A job needs a command, with no NUL character in it.", hint="Pass a shell command."
            )
        size = Size.checked(size)
        with self._lock:
            if not self._directory or self._directory.environment is not environment:
                self._directory = JobDirectory(environment, owner)
            directory = self._directory
        info = JobInfo(f"job-{os.urandom(4).hex()}", command, tty=bool(tty), stdin=bool(tty or stdin))
        if info.stdin:
            process, line = directory.start_with_input(info.id, command, cwd, env, size if tty else None)
        else:
            process, line = directory.start(info.id, command, cwd, env), None
        if line and line.notice:
            info = replace(info, notices=(line.notice,))
        self._jobs[info.id] = Job(info, process, directory, line, size)
        return info

    def _wait(self, condition: Condition, visit: Callable[[Callable[[], bool]], bool]) -> JobInfo:
        """`visit` runs each look at the sandbox."""
        job, seconds, deadline = condition.job, 0.01, condition.deadline
        longest = _LONGEST_PAUSE if condition.events == ["exit"] else _LONGEST_PAUSE / 5
        last_look = 0.0

        def look() -> bool:
            nonlocal last_look
            if not job.is_seen_live(condition.events, condition.offset, max(0, deadline - time.monotonic())):
                self._poll(job, last_look)
            last_look = time.monotonic()
            return condition.is_met()

        with Waiting(current_cancel(), deadline), suppress(Cancelled):
            while not visit(look) and (left := deadline - time.monotonic()) > 0:
                pause(min(0.001 if job.line and job.line.is_live else seconds, left))
                seconds = min(seconds * 1.5, longest)
        raise_if_cancelled()
        return condition.outcome or job.info

    def _remove_directory(self) -> None:
        directory, self._directory = self._directory, None
        if directory:
            jobs = [job for job in self._all() if job.directory]
            for job in jobs:
                job.directory = None
                job.end(output_bytes=len(job.kept))
            directory.remove([job.process for job in jobs])

    def _all(self) -> Sequence[Job]:
        return [*self._jobs.values()]

    def _known(self, id: str) -> Job:
        if id not in self._jobs:
            known = ", ".join([*self._jobs]) or "none"
            raise InputError(f"There is no job {id!r}.", hint=f"The jobs of this session: {known}.")
        return self._jobs[id]

    def _refresh(self, jobs: Iterable[Job]) -> None:
        self._ask_files([job for job in jobs if not job.is_seen_live()])

    def _poll(self, job: Job, last_look: float) -> None:
        """Each look is a process in the sandbox. So after its first, a wait takes another's if it can."""
        with Holding(job.polling) if last_look else nullcontext():
            if not last_look or job.polled_at <= last_look:
                began = time.monotonic()
                self._ask_files([job])
                job.polled_at = began

    def _ask_files(self, jobs: Iterable[Job]) -> None:
        asked = {job.info.id: job for job in jobs if job.can_be_reported}
        if not (asked and (directory := self._directory)):
            return
        for id, *report in directory.report(job.process for job in asked.values()):
            asked[id].absorb(*report)


class Jobs(_Table):
    """The background jobs of one environment.

    Args:
        environment: Where they run.
    """

    def __init__(self, environment: ShellEnvironment) -> None:
        super().__init__()
        self._environment = environment

    def start(
        self,
        command: str,
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        tty: bool = False,
        stdin: bool = False,
        size: tuple[int, int] = (24, 80),
    ) -> JobInfo:
        """Starts a job with the shell's directory, variables, functions and aliases, and returns at once.

        Args:
            command: Shell code.
            cwd: A directory for this job alone.
            env: Variables for this job alone.
            tty: Gives it a terminal, or raises `Unsupported`.
            stdin: Gives it a pipe that stays open.
            size: The terminal's rows and columns.
        """
        return self._start(self._environment, command, cwd, env, "sdk", tty, stdin, size)


class LastingJobs(_Table):
    """A session's jobs, whose results outlive the sandboxes that they ran in."""

    start_in = _Table._start
    wait_with = _Table._wait
    job = _Table._known

    def retire(self) -> None:
        """Keeps the results of the jobs in a sandbox that is about to end, and stops them."""
        with suppress(HermesError):  # it may be gone already
            for job in self._all():
                if job.directory:
                    self._refresh([job])
                    job.kept = job.read(0, _KEPT_BYTES)
        with suppress(HermesError):
            self._remove_directory()


def encoded(data: str | bytes, tty: bool) -> bytes:
    if isinstance(data, bytes | bytearray):
        return bytes(data)
    if not isinstance(data, str):
        raise InputError(f"Input cannot be a {type(data).__name__}.", hint="Pass text or bytes.")
    try:
        return to_bytes(data.replace("\r\n", "\r").replace("\n", "\r") if tty else data)
    except UnicodeEncodeError:
        raise InputError("The input holds half a surrogate pair, which is no character.") from None
