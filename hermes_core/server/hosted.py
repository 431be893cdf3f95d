"""A session as the gateway holds it: with the calls in flight and the questions they ask."""

import secrets
import threading
import time
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from hermes_core.server.models import (
    Answer,
    CommandOptions,
    ExecOutcome,
    ExecRequest,
    JobInput,
    JobRequest,
    MayNeedApproval,
    Question,
    RunRequest,
    RunResult,
    SessionState,
)
from hermes_core.sessions import Approval, ApprovalRequest, Session
from hermes_sdk import CommandRefused
from hermes_sdk._waiting import cancel_of
from hermes_sdk.jobs import JobInfo

Emit = Callable[[str, Mapping[str, Any]], None]
"""Tells a client of an event, by its type and its fields."""


@dataclass
class _Pending:
    question: Question
    answered: threading.Event = field(default_factory=threading.Event)
    decision: str = "deny"


class HostedSession:
    def __init__(self, id: str, session: Session, warnings: deque[str]) -> None:
        self.id = id
        self.session = session
        self.profile = session.scope.profile
        self.used_at = time.monotonic()
        self._warnings = warnings
        self._commands: set[threading.Event] = set()
        self._pending: dict[str, _Pending] = {}

    @property
    def busy(self) -> bool:
        return bool(self._commands) or self.session.busy

    def state(self) -> SessionState:
        session = self.session
        return SessionState(
            id=self.id,
            profile=self.profile,
            backend=session.backend,
            cwd=session.cwd,
            busy=self.busy,
            warnings=list(dict.fromkeys(self._warnings.copy())),
        )

    def run(self, request: RunRequest, emit: Emit | None = None) -> RunResult:
        on_output = (lambda text: emit("output", {"text": text})) if emit else None
        with self._command(request, emit) as options:
            result = self.session.run(
                request.command, timeout=request.timeout, stdin=request.stdin, on_output=on_output, **options
            )
        return RunResult(**result.as_dict())

    def exec(self, request: ExecRequest) -> ExecOutcome:
        stdin = request.stdin if request.stdin_base64 is None else b64decode(request.stdin_base64)
        with self._command(request) as options:
            done = self.session.exec(
                request.command, timeout=request.timeout, stdin=stdin, user=request.user, **options
            )
        stdout, stderr = b64encode(done.stdout).decode(), b64encode(done.stderr).decode()
        return ExecOutcome(stdout_base64=stdout, stderr_base64=stderr, **asdict(done))

    def start_job(self, request: JobRequest) -> JobInfo:
        with self._command(request) as options:
            size = request.rows, request.columns
            return self.session.jobs.start(
                request.command, tty=request.tty, stdin=request.stdin, size=size, **options
            )

    def type_into(self, job_id: str, request: JobInput) -> JobInfo:
        jobs = self.session.jobs
        with self._command(request) as options:
            if not request.close:
                return jobs.write(job_id, request.text, **options)
            if request.text:
                jobs.write(job_id, request.text, **options)
            return jobs.close_input(job_id, **options)

    def cancel(self) -> bool:
        """Stops the commands that run, are queued or wait for approval. False if there was none."""
        commands = self._commands.copy()
        for cancel in commands:
            cancel.set()
        return bool(commands)

    def close(self) -> None:
        self.cancel()
        self.session.close()

    def questions(self) -> list[Question]:
        return [pending.question for pending in self._pending.copy().values()]

    def answer(self, question_id: str, answer: Answer) -> bool:
        """False if no such question is open. Only the first answer counts."""
        pending = self._pending.pop(question_id, None)
        if pending:
            pending.decision = answer.decision
            pending.answered.set()
        return pending is not None

    @contextmanager
    def _command(self, request: MayNeedApproval, emit: Emit | None = None) -> Iterator[dict[str, Any]]:
        """Gives the arguments that all commands share, and lets `cancel` reach this one meanwhile."""
        cancel = cancel_of(None)
        self._commands.add(cancel)
        try:
            approve = partial(self._ask, request, cancel, emit)
            place = {"cwd": request.cwd, "env": request.env} if isinstance(request, CommandOptions) else {}
            yield {**place, "approve": approve, "cancel": cancel}
        finally:
            self._commands.discard(cancel)

    def _ask(
        self, request: MayNeedApproval, cancel: threading.Event, emit: Emit | None, asked: ApprovalRequest
    ) -> bool | Approval:
        reasons = "; ".join(asked.reasons)
        if not request.wait_for_approval:
            raise CommandRefused(
                f"The command needs approval: {reasons}",
                hint='Send it with "wait_for_approval": true, and answer at /api/approvals.',
            )
        pending = _Pending(
            Question(
                id=secrets.token_hex(8),
                session=self.id,
                profile=self.profile,
                backend=asked.backend,
                cwd=asked.cwd,
                command=asked.command,
                reasons=list(asked.reasons),
            )
        )
        self._pending[pending.question.id] = pending
        deadline = time.monotonic() + self.session.scope.get("approvals.timeout")
        try:
            if emit:
                emit("approval", pending.question.model_dump())
            while not pending.answered.wait(0.1) and not cancel.is_set():
                if time.monotonic() > deadline:
                    raise CommandRefused(
                        f"Nobody approved the command in time: {reasons}",
                        hint="Answer sooner, or raise approvals.timeout.",
                    )
        finally:
            self._pending.pop(pending.question.id, None)
        if cancel.is_set():
            return False
        return Approval.SESSION if pending.decision == "session" else pending.decision == "once"
