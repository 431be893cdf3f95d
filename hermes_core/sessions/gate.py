"""Lets a command through or refuses it, and tells the observing plugins what became of it."""

import enum
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from hermes_core.policy.approval import Verdict
from hermes_core.sessions.plan import Plan
from hermes_sdk import CommandRefused
from hermes_sdk.hookspecs import CommandEvent, CommandRequest


class Approval(enum.Enum):
    SESSION = "session"
    """Yes, and do not ask about this again in this session."""


@dataclass(frozen=True)
class ApprovalRequest:
    command: str
    backend: str
    reasons: tuple[str, ...]
    cwd: str


Approve = Callable[[ApprovalRequest], bool | Approval]


@dataclass(slots=True)
class Admission:
    plan: Plan
    command: str
    cwd: str
    reasons: tuple[str, ...]
    verdict: Literal["allowed", "approved", "refused"] = "allowed"
    started_at: float = 0.0

    def report(self, **outcome: Any) -> None:
        plan, mask = self.plan, self.plan.backend.mask
        if plan.catalog.has_observers:
            request = _request(plan, mask(self.command), mask(self.cwd))
            duration = round(time.monotonic() - self.started_at, 6) if self.started_at else 0.0
            reasons = tuple(map(mask, self.reasons))
            plan.catalog.finished(CommandEvent(request, self.verdict, reasons, duration=duration, **outcome))


class Gate:
    def __init__(self, approve: Approve | None) -> None:
        self._approve = approve
        self._approved: set[tuple[str, str, str]] = set()

    def judge(self, plan: Plan, command: str, cwd: str) -> Verdict:
        reviews = plan.catalog.review(_request(plan, command, cwd)) if plan.catalog.has_reviewers else ()
        return plan.approvals.judge(command, reviews, cwd=cwd)

    def admit(self, plan: Plan, command: str, cwd: str, approve: Approve | None) -> Admission:
        verdict = self.judge(plan, command, cwd)
        admission = Admission(plan, command, cwd, verdict.reasons)
        if verdict.decision != "allow":
            admission.verdict = "refused"
            try:
                self._ask(admission, verdict, approve or self._approve)
            except BaseException:
                admission.report()
                raise
            admission.verdict = "approved"
        admission.started_at = time.monotonic()
        return admission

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
