"""Runs checks, and turns how each ended into an outcome."""

import re
import time
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hermes_sdk.environment import StreamEnvironment
from hermes_sdk.errors import BackendError, InputError
from hermes_sdk.testing.check import Check
from hermes_sdk.testing.failures import Blocked, Failure, NotTried, Skip, describe
from hermes_sdk.testing.leaks import encodings
from hermes_sdk.testing.trial import Trial

LEVELS = ("auto", "required", "full")
Status = Literal["passed", "failed", "skipped", "lacking", "expected"]

_BLOCKED_FIX = (
    "Make create_environment() and a plain command work first. `hermes doctor` shows what is missing."
)
# The checks use these, and the SDK does not.
_MISSING_TOOL = re.compile(r"\b(seq|od|cut|uname): (?:command )?not found")
_IDS = re.compile(r"[0-9a-f][0-9a-f-]{7,}")
# A backend that fails the first cannot pass the others, whose own remedies would then mislead.
_CONSEQUENCES = {
    "background.lives_on": (
        "background.",
        "timeout.spares_",
        "parallel.same_processes",
        "jobs.",
        "ports.",
        "terminal",
    ),
    "environment.exit_code": ("environment.timeout", "exit.", "plain.failure"),
    "timeout.reported": ("timeout.kills_", "timeout.term_", "timeout.busy_", "timeout.state_"),
    "profiles.second_is_read": ("profiles.own_credentials",),
}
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
    not_tried: bool = False
    """It was skipped though it applies, so the run says nothing about its subject."""
    same_cause_as: str = ""
    """The id of an earlier check that failed for this reason, whose detail has the remedy."""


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


def _try(check: Check, trial: Trial) -> None:
    if check.needs and check.needs not in trial.capabilities:
        raise Skip(f"The backend does not declare Capability.{check.needs.name}.")
    try:
        check.body(trial)
    except Failure as failure:
        if (missing := _MISSING_TOOL.search(failure.happened)) and not isinstance(failure, Blocked):
            raise NotTried(f"The check itself uses `{missing[1]}`. Use an image that has it.") from failure
        raise


class Runner:
    def __init__(
        self, trial: Trial, level: str = "auto", expected_failures: Mapping[str, str] | None = None
    ) -> None:
        self.trial = trial
        self._level = level
        self._expected = expected_failures or {}
        self._first_with_cause: dict[str, str] = {}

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
        blocked, not_tried, earlier = False, False, ""
        status: Status
        try:
            _try(check, self.trial)
            status, detail = "passed", ""
            if check.id in self._expected:
                detail = "It is marked as an expected failure, but passes."
        except Skip as skip:
            status, detail, not_tried = "skipped", str(skip), isinstance(skip, NotTried)
        except (Exception, SystemExit) as error:
            blocked = isinstance(error, Blocked)
            status, detail = self._judge(check, error)
            if status == "failed" and (earlier := self._earlier_with_cause(check, error)):
                cause = error.happened if isinstance(error, Failure) else describe(error)
                detail = f"The same cause as {earlier}: {cause.splitlines()[0]}"
        self.trial.end_check()
        seconds = time.monotonic() - started
        return Outcome(check, status, self.mask(detail), seconds, blocked, not_tried, earlier)

    def mask(self, text: str) -> str:
        """Reports end up in CI logs, so they never hold a declared credential."""
        if text:
            for name, value in self.trial.credentials().items():
                for form in (value, *encodings(value)):
                    text = text.replace(form, f"[{name}]")
        return text

    def _earlier_with_cause(self, check: Check, error: BaseException) -> str:
        """Errors are alike but for their ids. Wrong results are alike only word for word."""
        for root, consequences in _CONSEQUENCES.items():
            if root in self._first_with_cause.values() and check.id.startswith(consequences):
                return root
        cause = str(error) if isinstance(error, Failure) else _IDS.sub("", describe(error))
        first = self._first_with_cause.setdefault(cause, check.id)
        return "" if first == check.id else first

    def _judge(self, check: Check, error: BaseException) -> tuple[Status, str]:
        if isinstance(error, Blocked):
            return "failed", f"{error}\nFix: {error.fix or _BLOCKED_FIX}"
        if not isinstance(error, Failure):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            said, fix = describe(error), ""
            if isinstance(error, BackendError):  # It knows its cause, which the check's remedy only guesses.
                said, fix = f"{type(error).__name__}: {error.message}", error.hint
            error = Failure(check.title, f"{said} (at {Path(frame.filename).name}:{frame.lineno})", fix=fix)
        detail = f"{error}\nFix: {error.fix or check.fix}"
        if check.id in self._expected:
            return "expected", f"Expected failure: {self._expected[check.id]}\n{detail}"
        if check.level == "advice":
            return "lacking", f"Advice, which no level requires.\n{detail}"
        if check.level == "full" and self.level != "full":
            return "lacking", f"Lacking, and only the full level requires it.\n{detail}"
        return "failed", detail
