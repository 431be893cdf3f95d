"""A session as the gateway holds it: with the calls in flight and the questions they ask."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from hermes_core.server.models import Answer, JobRequest, Question, RunRequest, RunResult, SessionState
from hermes_core.sessions import Approval, ApprovalRequest, Session
from hermes_sdk import CommandRefused
from hermes_sdk.jobs import JobInfo


@dataclass(eq=False)
class Call:
    """One request's way to follow and to stop its command."""

    cancel: threading.Event = field(default_factory=threading.Event)
    on_output: Callable[[str], None] | None = None
    on_question: Callable[[Question], None] | None = None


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
        self._warnings = warnings
        self._calls: set[Call] = set()
        self._pending: dict[str, _Pending] = {}

    def state(self) -> SessionState:
        session = self.session
        return SessionState(
            id=self.id,
            profile=self.profile,
            backend=session.backend,
            cwd=session.cwd,
            busy=bool(self._calls) or session.busy,
            warnings=list(dict.fromkeys(self._warnings.copy())),
        )

    def run(self, request: RunRequest, call: Call) -> RunResult:
        with self._in_flight(call):
            result = self.session.run(
                request.command,
                timeout=request.timeout,
                cwd=request.cwd,
                stdin=request.stdin,
                env=request.env,
                on_output=call.on_output,
                approve=lambda asked: self._ask(asked, request, call),
                cancel=call.cancel,
            )
        return RunResult(**result.as_dict())

    def start_job(self, request: JobRequest, call: Call) -> JobInfo:
        with self._in_flight(call):
            return self.session.jobs.start(
                request.command,
                cwd=request.cwd,
                env=request.env,
                approve=lambda asked: self._ask(asked, request, call),
            )

    def cancel(self) -> bool:
        """Stops what runs, what is queued and what waits for approval. False if there was nothing."""
        calls = self._calls.copy()
        for call in calls:
            call.cancel.set()
        return bool(calls)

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
    def _in_flight(self, call: Call) -> Iterator[None]:
        self._calls.add(call)
        try:
            yield
        finally:
            self._calls.discard(call)

    def _ask(self, asked: ApprovalRequest, request: JobRequest, call: Call) -> bool | Approval:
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
            if call.on_question:
                call.on_question(pending.question)
            while not pending.answered.wait(0.1) and not call.cancel.is_set():
                if time.monotonic() > deadline:
                    raise CommandRefused(
                        f"Nobody approved the command in time: {reasons}",
                        hint="Answer sooner, or raise approvals.timeout.",
                    )
        finally:
            self._pending.pop(pending.question.id, None)
        if call.cancel.is_set():
            return False
        return Approval.SESSION if pending.decision == "session" else pending.decision == "once"
