"""The tools for background jobs, and for talking to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from hermes_core.sessions.gate import Approval, ApprovalRequest
from hermes_core.tools.base import Base, require_at_least
from hermes_core.tools.text import MOST_TO_CLEAN, draws_on_the_screen, unfinished_escape
from hermes_core.wire import well_formed
from hermes_sdk import CommandRefused, InputError
from hermes_sdk.jobs import JobInfo

LONGEST_WAIT = 50
"""Seconds. Clients give up on a call after a minute."""
_USUAL_WAIT = 30


@dataclass
class JobState:
    id: str
    command: str
    running: bool
    exit_code: int | None
    output_bytes: int
    killed: bool
    tty: bool
    waiting_for_input: bool


@dataclass
class Job(JobState):
    notices: list[str]


@dataclass
class JobList:
    jobs: list[JobState]
    notices: list[str]


@dataclass
class JobProgress:
    output: str
    next_offset: int
    more_output: bool
    running: bool
    exit_code: int | None
    waiting_for_input: bool
    matched: str | None
    screen: str | None
    notices: list[str]


@dataclass
class JobScreen:
    screen: str
    running: bool
    exit_code: int | None
    waiting_for_input: bool
    notices: list[str]


class JobTools(Base):
    def job_start(self, command: str, cwd: str | None = None, tty: bool = False) -> Job:
        """Start a shell command in the background, with the terminal's directory and variables.

        It returns at once. Call job_output to wait for the job's end, its first prompt or a line of output.

        Args:
            command: A bash command or script.
            cwd: The directory for this job alone.
            tty: Give it a terminal, so that job_input can type into it. Use this for a prompt, a password,
                a REPL, a debugger or a full-screen program, and when a program holds its output back.
        """
        return self._job(self.session.jobs.start(command, cwd=cwd, tty=tty, approve=self._approve))

    def job_input(self, id: str, text: str, wait: float = 10) -> JobProgress:
        """Type into a job that has a terminal, and get the output that you have not seen yet.

        It returns as soon as the program waits for input again or ends, so there is no need to sleep or poll.
        If it is still busy after `wait`, call this again with empty text.

        Args:
            id: The id that job_start returned.
            text: The keys, exactly. End a line with a newline, which is Enter: "y\\n" answers a prompt.
                "\\u0003" is Ctrl-C, "\\u0004" is Ctrl-D and "\\u001b" is Escape.
            wait: The most seconds to wait, up to 50.
        """
        _require_seconds(wait)
        if text:
            self._type(id, text)
        job, notices = self.session.jobs.wait(id, wait, until="input"), []
        unseen = self._seen.get(id, 0)
        progress = self._progress(job, unseen)
        if progress.more_output and (tail := job.output_bytes - self.max_output) > unseen:
            notices.append(
                f"Bytes {unseen} to {tail} were left out. job_output reads them, from that offset."
            )
            notices += progress.notices
            progress = self._progress(job, tail)
        if job.waiting_for_input and text and text.isprintable() and progress.output.endswith(text):
            notices.append("The text did not end in a newline, so Enter has not been pressed.")
        progress.notices = list(dict.fromkeys([*progress.notices, *notices]))
        return progress

    def job_output(
        self,
        id: str,
        offset: int = 0,
        wait: float | None = None,
        until: Literal["exit", "input", "output"] | None = None,
        pattern: str | None = None,
    ) -> JobProgress:
        """Read a background job's state and a part of its output, perhaps after waiting for something.

        A wait always ends when the job does. To wait for a server, give a pattern such as "Listening on".

        Args:
            id: The id that job_start returned.
            offset: A position in bytes: the next_offset of the previous call. 0 reads from the start.
            wait: The most seconds to wait, up to 50. The default is 30 with until or pattern, or else 0.
            until: What else ends the wait: the program wanting "input", any "output" past offset, or only its
                "exit". The default is "input", or with a pattern "exit".
            pattern: A Python regular expression. The wait ends when output past offset matches it.
                The result's `matched` is then that text, and otherwise null.
        """
        require_at_least(0, offset=offset)
        if wait is None:
            wait = _USUAL_WAIT if until or pattern else 0
        _require_seconds(wait)
        until = until or ("exit" if pattern else "input")
        job = self.session.jobs.wait(id, wait, until=until, pattern=pattern or None, offset=offset)
        return self._progress(job, offset)

    def job_screen(self, id: str) -> JobScreen:
        """See what a job's terminal shows now. Use it for full-screen programs, such as vim, less and top.

        Args:
            id: The id that job_start returned, when it was called with tty.
        """
        job = self.session.jobs.poll(id)
        screen = well_formed(self.session.jobs.screen(id))
        return JobScreen(
            screen, job.running, job.exit_code, job.waiting_for_input, self.notices(*job.notices)
        )

    def job_list(self) -> JobList:
        """List the background jobs."""
        return JobList([*map(_state, self.session.jobs.list())], self.notices())

    def job_kill(self, id: str) -> Job:
        """Stop a background job and all that it started.

        Args:
            id: The id that job_start returned.
        """
        return self._job(self.session.jobs.kill(id))

    def question_about_input(self, id: str, text: str) -> str | None:
        """What the user must be asked before `job_input`, if anything."""
        judged = self.session.jobs.explain(id, text) if text else []
        self._foreseen[id] = [line for line, verdict in judged if verdict.decision == "ask"]
        return self._question(f"typed into {id}", judged)

    @cached_property
    def _foreseen(self) -> dict[str, list[str]]:
        """For each job, the lines of the last question. An answer holds for no others."""
        return {}

    @cached_property
    def _seen(self) -> dict[str, int]:
        """For each job, how far the model has read."""
        return {}

    def _type(self, id: str, text: str) -> None:
        foreseen = self._foreseen.pop(id, None)

        def approve(request: ApprovalRequest) -> bool | Approval:
            if foreseen is not None and request.command not in foreseen:  # as after a Tab
                raise CommandRefused(
                    f"The line became one that needs approval, and was not entered: {request.command}",
                    hint="Send the newline in a call of its own, and the user is asked.",
                )
            return self._approve(request)

        self.session.jobs.write(id, text, approve=approve)

    def _job(self, job: JobInfo) -> Job:
        return Job(**vars(_state(job)), notices=self.notices(*job.notices))

    def _page(self, job: JobInfo, offset: int, notices: list[str]) -> tuple[str, int]:
        """The text as it was printed, and its end. It reads on while redrawn lines leave much room."""
        limit, raw, size, end = self.max_output, "", 0, offset
        while True:
            start, part = end, self.session.jobs.read(job.id, end, limit - size)
            raw, end = raw + part.text, part.next_offset
            notices += part.notices
            if not start < end < job.output_bytes or len(raw) > MOST_TO_CLEAN:
                break
            if (size := len(self._readable(raw).encode())) > limit // 2:
                break
        goes_on = job.running or end < job.output_bytes
        half = unfinished_escape(raw) if goes_on and not self._raw_output else ""
        if half.isascii() and len(half) < end - offset:  # the next page brings it whole
            return raw.removesuffix(half), end - len(half)
        return raw, end

    def _progress(self, job: JobInfo, offset: int) -> JobProgress:
        notices = list(job.notices)
        raw, end = self._page(job, offset, notices)
        self._seen[job.id] = max(self._seen.get(job.id, 0), end)
        screen = (
            self.session.jobs.screen(job.id) if job.tty and job.running and draws_on_the_screen(raw) else None
        )
        return JobProgress(
            well_formed(self._readable(raw)),
            end,
            end < job.output_bytes,
            job.running,
            job.exit_code,
            job.waiting_for_input,
            well_formed(job.matched and job.matched[:1000]),
            well_formed(screen),
            self.notices(*dict.fromkeys(notices)),
        )


def _state(job: JobInfo) -> JobState:
    return JobState(
        job.id,
        well_formed(job.command),
        job.running,
        job.exit_code,
        job.output_bytes,
        job.killed,
        job.tty,
        job.waiting_for_input,
    )


def _require_seconds(wait: float) -> None:
    if not isinstance(wait, int | float) or not 0 <= wait <= LONGEST_WAIT:
        raise InputError(
            f"wait must be from 0 to {LONGEST_WAIT} seconds, not {wait!r}.",
            hint="To wait longer, call again.",
        )
