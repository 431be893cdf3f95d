"""A session's background jobs: the same policy as its commands, and masked output."""

import builtins
import codecs
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from hermes_core.policy.approval import Verdict
from hermes_core.policy.masking import MASKED
from hermes_core.sessions.calls.job_view import JobView
from hermes_core.sessions.gate import Approve
from hermes_core.sessions.operations import Operation, Operations
from hermes_core.sessions.planning.plan import Plan
from hermes_core.sessions.sandboxes.causes import SIGKILL
from hermes_sdk._waiting import Holding, cancel_of
from hermes_sdk.jobs import JobInfo
from hermes_sdk.jobs.conditions import Condition, Until
from hermes_sdk.jobs.job import Job
from hermes_sdk.jobs.line import Size
from hermes_sdk.jobs.table import encoded
from hermes_sdk.shell.request import Request

if TYPE_CHECKING:
    from hermes_core.sessions.calls.typist import Typist

T = TypeVar("T")


class _Text(NamedTuple):
    text: str
    next_offset: int


class JobOutput(_Text):
    """A part of a job's output. It unpacks as its first two attributes.

    Attributes:
        text: Both streams merged, with credentials masked.
        next_offset: Where the next read should start, in bytes.
        notices: Whether a credential was masked in it, or output was left out before it.
    """

    notices: tuple[str, ...] = ()


class JobBytes(NamedTuple):
    """A part of a job's output, undecoded.

    Attributes:
        data: Both streams merged, with credentials masked.
        next_offset: Where the next read should start.
    """

    data: bytes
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
        tty: bool = False,
        stdin: bool = False,
        size: tuple[int, int] = (24, 80),
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
    ) -> JobInfo:
        """Starts a job with the shell's directory, variables, functions and aliases, and returns at once.

        Args:
            command: Shell code. Policy applies as to any command.
            cwd: A directory for this job alone.
            env: Variables for this job alone.
            tty: Gives it a terminal, or raises `Unsupported`.
            stdin: Gives it a pipe that stays open.
            size: The terminal's rows and columns.
            approve: Answers an approval question, in place of the session's callback.
            cancel: Setting it ends this call with `Cancelled`. It does not end a job that has started.
        """
        directory = os.fspath(cwd) if cwd else None
        Request.checked(command, 1, cwd=directory, env=env)
        size, permitted = Size.checked(size), self._operations.permitted
        job = self._operations.perform(
            Operation("job", "start a job", cancel_of(cancel), command, cwd=directory, approve=approve),
            lambda sandbox: self._table.start_in(
                sandbox.environment, command, directory, permitted(env), sandbox.owner, tty, stdin, size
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
        self,
        id: str,
        timeout: float | None = None,
        *,
        until: Until = "exit",
        pattern: str | None = None,
        offset: int | None = None,
        cancel: threading.Event | None = None,
    ) -> JobInfo:
        """Returns when the job ends, the time is up, `until` holds or `pattern` matches.

        Args:
            id: The job's id.
            timeout: Seconds, or None for no limit.
            until: "input" also returns when the job waits for input, and "output" when there is new output.
            pattern: A regular expression, which is looked for in the output without its escapes.
            offset: Where new output starts. By default that is after the last read, and for a pattern
                after the last write.
            cancel: Setting it ends this call with `Cancelled`. The job runs on.
        """

        def wait(plan: Plan) -> JobInfo:
            condition = Condition(self._table.job(id), timeout, until, pattern, offset, plan.backend.mask)
            return self._table.wait_with(condition, self._operations.lifecycle.visit)

        return self._masked(
            self._operations.attend(Operation("visit", "wait for a job", cancel_of(cancel)), wait)
        )

    def write(
        self,
        id: str,
        data: str | bytes,
        *,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
    ) -> JobInfo:
        """Sends input. The result's `output_bytes` is where the job's answer will start.

        Args:
            id: The job's id.
            data: Bytes go as they are. In text for a terminal, a newline is the Enter key.
                Policy applies to each line that a shell may get.
            approve: Answers an approval question, in place of the session's callback.
            cancel: Setting it ends this call with `Cancelled`.
        """
        return self._masked(
            self._type(id, cancel, lambda job, typist: typist.type(encoded(data, job.info.tty), approve))
        )

    def explain(
        self, id: str, data: str | bytes, *, cancel: threading.Event | None = None
    ) -> builtins.list[tuple[str, Verdict]]:
        """What policy would judge if `data` were written now, with its verdict. Nothing is sent.

        It cannot foresee a line that `data` itself edits with Tab or an arrow key.

        Args:
            id: The job's id.
            data: As for `write`.
            cancel: Setting it ends this call with `Cancelled`.
        """
        found = self._type(id, cancel, lambda job, typist: typist.explain(encoded(data, job.info.tty)))
        mask = self._operations.plan.backend.mask
        return [(mask(text), replace(said, reasons=tuple(map(mask, said.reasons)))) for text, said in found]

    def close_input(
        self, id: str, *, approve: Approve | None = None, cancel: threading.Event | None = None
    ) -> JobInfo:
        """Closes a job's pipe after what was written. On a terminal it presses Ctrl-D.

        Args:
            id: The job's id.
            approve: Answers an approval question about an unfinished line, which a shell would now run.
            cancel: Setting it ends this call with `Cancelled`.
        """

        def close(job: Job, typist: "Typist") -> JobInfo:
            if job.info.stdin and (job.input_closed or not self._table.poll(id).running):
                return job.info
            if job.info.tty:
                return typist.type(b"\4", approve)
            return typist.finish(lambda: self._table.close_input(id), approve)

        return self._masked(self._type(id, cancel, close))

    def resize(self, id: str, rows: int, columns: int, *, cancel: threading.Event | None = None) -> JobInfo:
        """Changes the size of a job's terminal, which tells the program.

        Args:
            id: The job's id.
            rows: Its height.
            columns: Its width.
            cancel: Setting it ends this call with `Cancelled`.
        """
        return self._masked(self._visit(cancel, lambda: self._table.resize(id, rows, columns)))

    def screen(self, id: str, *, cancel: threading.Event | None = None) -> str:
        """What a job's terminal shows, as text with credentials masked. It stays after the job has ended.

        Args:
            id: The job's id.
            cancel: Setting it ends this call with `Cancelled`.
        """

        def draw() -> str:
            view = self._view(id)
            return view.screen.text(view.poll().output_bytes)

        return self._operations.plan.backend.mask(self._visit(cancel, draw))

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
        data, start, running, notices = self._visit(cancel, lambda: self._view(id).part(offset, limit))
        text, used = codecs.utf_8_decode(data, "replace", not running)
        output = JobOutput(self._operations.plan.backend.mask(text), self._read_to(id, offset, start + used))
        output.notices = notices + (MASKED,) * (output.text != text)
        return output

    def read_bytes(
        self, id: str, offset: int = 0, limit: int = 1_000_000, *, cancel: threading.Event | None = None
    ) -> JobBytes:
        """As `read`, for passing the output on to a terminal.

        Args:
            id: The job's id.
            offset: The first byte to return.
            limit: About how many bytes to return.
            cancel: Setting it ends this call with `Cancelled`.
        """
        data, end = self._visit(cancel, lambda: self._view(id).masked_part(offset, limit))
        return JobBytes(data, self._read_to(id, offset, end))

    def list(self, *, cancel: threading.Event | None = None) -> builtins.list[JobInfo]:
        """Every job of the session, oldest first.

        Args:
            cancel: Setting it ends this call with `Cancelled`.
        """
        return [*map(self._masked, self._visit(cancel, self._table.list))]

    def _read_to(self, id: str, offset: int, end: int) -> int:
        job = self._table.job(id)
        if end > offset:
            job.read_to = max(job.read_to, end)
        return max(offset, end)

    def _view(self, id: str) -> JobView:
        return JobView.of(self._operations, id)

    def _type(self, id: str, cancel: threading.Event | None, work: "Callable[[Job, Typist], T]") -> T:
        def in_turn() -> T:
            job = self._table.job(id)
            with Holding(job.writing):
                return work(job, self._view(id).typist)

        def attended(_: object) -> T:
            self._operations.reloader.follow_pins()  # a visit would not, and the deny list may be new
            return self._operations.lifecycle.visit(in_turn)

        return self._operations.attend(Operation("visit", "write to a job", cancel_of(cancel)), attended)

    def _visit(self, cancel: threading.Event | None, look: Callable[[], T]) -> T:
        operation = Operation("visit", "look at a job", cancel_of(cancel))
        return self._operations.attend(operation, lambda _: self._operations.lifecycle.visit(look))

    def _masked(self, job: JobInfo) -> JobInfo:
        plan, sandbox = self._operations.plan, self._operations.lifecycle.sandbox
        if sandbox and job.exit_code == SIGKILL and not job.killed:
            causes = self._visit(None, lambda: sandbox.causes.of_job(job, plan))
            job = replace(job, notices=(*job.notices, *causes))
        return replace(job, command=plan.backend.mask(job.command))
