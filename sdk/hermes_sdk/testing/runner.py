"""Runs checks, and turns how each ended into an outcome."""

import time
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hermes_sdk.environment import StreamEnvironment
from hermes_sdk.errors import InputError
from hermes_sdk.testing.check import Check
from hermes_sdk.testing.failures import Blocked, Failure, Skip, describe
from hermes_sdk.testing.trial import Trial

LEVELS = ("auto", "required", "full")
Status = Literal["passed", "failed", "skipped", "lacking", "expected"]

_BLOCKED_FIX = (
    "Make create_environment() and a plain command work first. `hermes doctor` shows what is missing."
)
_HAS_LIVE_SHELL = (
    "[ -r /proc/self/stat ] && bash -c '((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404))' 2>/dev/null"
)


@dataclass(frozen=True)
class Outcome:
    """`lacking` is a failure above the chosen level, and `expected` one that the vendor announced."""

    check: Check
    status: Status
    detail: str = ""
    seconds: float = 0.0
    blocked: bool = False


def validate(checks: Iterable[Check], level: str, expected_failures: Mapping[str, str]) -> None:
    if level not in LEVELS:
        raise InputError(f"There is no level {level!r}.", hint=f"Use one of {', '.join(LEVELS)}.")
    if not isinstance(expected_failures, Mapping):
        raise InputError("expected_failures must map check ids to reasons.", hint='Write {"id": "reason"}.')
    known = {check.id for check in checks}
    for check_id, reason in expected_failures.items():
        if check_id not in known:
            raise InputError(
                f"There is no check {check_id!r}.", hint="`hermes plugins test --list` shows every id."
            )
        if not isinstance(reason, str) or not reason.strip():
            raise InputError(
                f"The expected failure of {check_id} has no reason.",
                hint="Say why the backend cannot pass it.",
            )


class Runner:
    def __init__(
        self, trial: Trial, level: str = "auto", expected_failures: Mapping[str, str] | None = None
    ) -> None:
        self.trial = trial
        self._level = level
        self._expected = expected_failures or {}

    @property
    def level(self) -> str:
        """`auto` holds a backend to the full level when it has all that a live shell needs."""
        if self._level == "auto":
            try:
                box = self.trial.sandbox()
                live = isinstance(box.raw, StreamEnvironment) and box.holds(_HAS_LIVE_SHELL)
            except Failure:  # The checks that need a sandbox report this.
                live = False
            self._level = "full" if live else "required"
        return self._level

    def run(self, check: Check) -> Outcome:
        started = time.monotonic()
        blocked = False
        status: Status
        try:
            if check.needs and check.needs not in self.trial.capabilities:
                raise Skip(f"The backend does not declare Capability.{check.needs.name}.")
            check.body(self.trial)
            status, detail = "passed", ""
            if check.id in self._expected:
                detail = "It is marked as an expected failure, but passes."
        except Skip as skip:
            status, detail = "skipped", str(skip)
        except (Exception, SystemExit) as error:
            blocked = isinstance(error, Blocked)
            status, detail = self._judge(check, error)
        self.trial.end_check()
        return Outcome(check, status, self.mask(detail), time.monotonic() - started, blocked)

    def mask(self, text: str) -> str:
        """Reports end up in CI logs, so they never hold a declared credential."""
        if text:
            for name, value in self.trial.credentials().items():
                text = text.replace(value, f"[{name}]")
        return text

    def _judge(self, check: Check, error: BaseException) -> tuple[Status, str]:
        if isinstance(error, Blocked):
            return "failed", f"{error}\nFix: {_BLOCKED_FIX}"
        if not isinstance(error, Failure):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            error = Failure(check.title, f"{describe(error)} (at {Path(frame.filename).name}:{frame.lineno})")
        detail = f"{error}\nFix: {check.fix}"
        if check.id in self._expected:
            return "expected", f"Expected failure: {self._expected[check.id]}\n{detail}"
        if check.level == "advice":
            return "lacking", f"Advice, which no level requires.\n{detail}"
        if check.level == "full" and self.level != "full":
            return "lacking", f"Lacking, and only the full level requires it.\n{detail}"
        return "failed", detail
