"""Lets a command through or refuses it, and tells the observing plugins what became of it."""

import enum
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from hermes_core.policy.approval import Verdict
from hermes_core.sessions.planning.plan import Plan
from hermes_sdk import CommandRefused
from hermes_sdk.hookspecs import CommandEvent, CommandRequest

if TYPE_CHECKING:
    from hermes_core.sessions.stored.audit import Pending


class Approval(enum.Enum):
    """What an `approve` callback can answer besides True and False."""

    SESSION = "session"
    """Yes, and do not ask about this again in this session."""


@dataclass(frozen=True)
class ApprovalRequest:
    """The question that an `approve` callback gets.

    Attributes:
        command: What would run, with credentials masked.
        backend: Where it would run.
        reasons: Why it needs approval.
        cwd: The directory in which it would start.
    """

    command: str
    backend: str
    reasons: tuple[str, ...]
    cwd: str


Approve = Callable[[ApprovalRequest], bool | Approval]


@dataclass(slots=True)
class Admission:
    """One call, from the verdict to its line in the audit log."""

    plan: Plan
    command: str
    cwd: str
    operation: str = ""
    """The name of a call that is no command. Only the audit log hears of those."""
    background: bool = False
    job: str = ""
    """The job that this is typed into."""
    logged_as: str = ""
    """Stands in the log for the command and its reasons."""
    reasons: tuple[str, ...] = ()
    verdict: Literal["allowed", "approved", "refused"] = "allowed"
    started_at: float = 0.0
    _pending: "Pending | None" = None

    def begin(self) -> None:
        if audit := self.plan.audit:
            self._pending = audit.begin(self._event(), self._details())
        self.started_at = time.monotonic()

    def report(self, **ending: Any) -> None:
        plan = self.plan
        if plan.catalog.has_observers and not self.operation:
            plan.catalog.finished(self._event(**ending))
        if plan.audit:
            plan.audit.finish(self._event(**ending), self._details(), self._pending)

    def _details(self) -> dict[str, str]:
        return {name: value for name, value in (("operation", self.operation), ("job", self.job)) if value}

    def _event(self, **ending: Any) -> CommandEvent:
        mask = self.plan.backend.mask
        request = _request(self.plan, mask(self.logged_as or self.command), mask(self.cwd))
        duration = round(time.monotonic() - self.started_at, 6) if self.started_at else 0.0
        reasons = () if self.logged_as else tuple(map(mask, self.reasons))
        background = self.background and self.verdict != "refused"
        return CommandEvent(
            request, self.verdict, reasons, duration=duration, background=background, **ending
        )


class Gate:
    def __init__(self, approve: Approve | None) -> None:
        self._approve = approve
        self._approved: set[tuple[str, str, str]] = set()

    def judge(self, plan: Plan, command: str, cwd: str) -> Verdict:
        reviews = plan.catalog.review(_request(plan, command, cwd)) if plan.catalog.has_reviewers else ()
        return plan.approvals.judge(command, reviews, cwd=cwd)

    def admit(self, admission: Admission, approve: Approve | None, verdict: Verdict | None = None) -> None:
        verdict = verdict or self.judge(admission.plan, admission.command, admission.cwd)
        admission.reasons = verdict.reasons
        if verdict.decision != "allow":
            admission.verdict = "refused"
            try:
                self._ask(admission, verdict, approve or self._approve)
            except BaseException:
                admission.report()
                raise
            admission.verdict = "approved"

    def _ask(self, admission: Admission, verdict: Verdict, approve: Approve | None) -> None:
        backend = admission.plan.backend
        reasons = tuple(map(backend.mask, verdict.reasons))
        why = "; ".join(reasons)
        if verdict.decision == "deny":
            raise CommandRefused(f"The command is denied: {why}", hint="No approval can allow it.")
        key = (backend.name, admission.cwd, admission.command)
        if key in self._approved:
            return
        if approve is None:
            raise CommandRefused(
                f"The command needs approval, and there is nobody to ask: {why}",
                hint="Pass --yes (from Python: approve=), or add it to command_allowlist.",
            )
        answer = approve(
            ApprovalRequest(backend.mask(admission.command), backend.name, reasons, admission.cwd)
        )
        if answer is Approval.SESSION:
            self._approved.add(key)
        elif answer is not True:  # not merely truthy: "no" and an unawaited coroutine are too
            raise CommandRefused(f"The command was not approved: {why}")


def _request(plan: Plan, command: str, cwd: str) -> CommandRequest:
    backend = plan.backend
    return CommandRequest(command, backend.name, backend.traits, plan.session_id, plan.scope.profile, cwd)
