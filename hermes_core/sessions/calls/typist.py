"""Sends input to a job, and takes each line that it enters through policy and the audit log."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hermes_core.policy.approval import Verdict
from hermes_core.policy.approval.typed import (
    Draft,
    asks_for_a_secret,
    continued,
    has_shell,
    starts_a_shell,
    without_prompt,
)
from hermes_core.sessions.gate import Admission, Approve
from hermes_core.sessions.operations import Operations
from hermes_sdk import CommandRefused, ConfigError, HermesError
from hermes_sdk.jobs import JobInfo
from hermes_sdk.jobs.conditions import visible
from hermes_sdk.jobs.job import Job
from hermes_sdk.jobs.line import Sight
from hermes_sdk.shell.quoting import to_bytes, to_text

HIDDEN = "[not recorded: echo was off, or the prompt asked for a secret]"
_LONGEST_DATA = 4096
"""How much the log shows of input that no shell gets."""
_LONGEST_REDRAW = 16 << 10
_SETTLE_SECONDS = 1.0
_STRICTNESS = ("allow", "ask", "deny")
_UNSEEN = "the line was edited, and the screen does not show it; press Ctrl-C, and type it at the prompt"


class _Audience(NamedTuple):
    """Who gets the next line. Whatever reads after that gets any further ones."""

    sight: Sight
    is_no_shell: bool
    shell_is_near: bool
    wants_a_secret: bool


class _Entry(NamedTuple):
    admission: Admission
    verdict: Verdict | None
    """None where no shell gets any of it."""
    continued: tuple[str, ...]


class Typist:
    """One for each job. Its caller holds the job's `writing` lock."""

    def __init__(self, operations: Operations, job: Job) -> None:
        self._operations = operations
        self._job = job
        self._draft = Draft()
        self._earlier: tuple[str, ...] = ()
        """Lines that the next one continues."""
        self._has_looked = False
        self._starts_a_shell = starts_a_shell(job.info.command)

    def type(self, data: bytes, approve: Approve | None) -> JobInfo:
        keys, sent = to_text(data), list[JobInfo]()
        while keys or not sent:
            audience = self._audience(keys)
            draft, lines, rest = self._follow(keys, audience)
            piece = to_bytes(keys[: len(keys) - len(rest)])
            send = partial(self._job.write, piece)
            sent.append(
                self._enter(self._entry(lines, audience), send, approve) if audience and lines else send()
            )
            if audience and draft.text and not lines:
                draft = replace(draft, secret=audience.wants_a_secret)
            self._draft = draft.taken_by_another() if audience and audience.is_no_shell else draft
            if piece.endswith(b"\3") and self._job.info.tty:  # it also ends a command of several lines
                self._earlier = ()
            keys = rest
        self._job.written_at = sent[0].output_bytes
        return sent[0]

    def finish(self, close: Callable[[], JobInfo], approve: Approve | None) -> JobInfo:
        """A shell runs its last line when the pipe closes, with or without a newline."""
        if self._draft.text and (audience := self._audience("")):
            return self._enter(self._entry([self._draft.text], audience), close, approve)
        return close()

    def explain(self, data: bytes) -> list[tuple[str, Verdict]]:
        audience = self._audience(keys := to_text(data))
        lines = self._follow(keys, audience)[1]
        entry = self._entry(lines, audience) if audience and lines else None
        return [(entry.admission.command, entry.verdict)] if entry and entry.verdict else []

    def _follow(self, keys: str, audience: _Audience | None) -> tuple[Draft, list[str], str]:
        return self._draft.after(keys, self._job.info.tty, careful=bool(audience and audience.shell_is_near))

    def _audience(self, keys: str) -> _Audience | None:
        """None if neither policy nor a log cares."""
        job, draft, plan = self._job, self._draft, self._operations.plan
        job.open_line()
        if not (plan.audit or plan.approvals.can_refuse or plan.catalog.has_reviewers):
            return None
        # A job that has only just started, or is redrawing its line, will soon show who reads.
        settles = not self._has_looked or draft.awaits_the_screen(keys)
        if not (sight := job.look(["input"], 0, _SETTLE_SECONDS if settles else 0)):
            raise job.has_ended()
        self._has_looked = True
        return _Audience(
            sight,
            bool(sight.waiting and sight.readers) and not has_shell(sight.readers),
            has_shell([*sight.readers, *sight.programs]) or self._starts_a_shell or not sight.programs,
            draft.secret or sight.hides_input or (not draft.text and self._prompts_for_a_secret(sight)),
        )

    def _prompts_for_a_secret(self, sight: Sight) -> bool:
        """A program that draws its own prompt, or a remote one, hides input without telling the terminal."""
        plan = self._operations.plan
        if not (plan.audit or plan.catalog.has_reviewers):
            return False
        recent = visible(self._job.read(max(0, sight.output_bytes - 300), 300))
        return asks_for_a_secret(recent.rpartition("\n")[2])

    def _entry(self, lines: list[str], audience: _Audience) -> _Entry:
        plan, (sight, is_no_shell, shell_is_near, secret) = self._operations.plan, audience
        cwd = sight.cwd or self._operations.lifecycle.cwd
        readings = self._readings(lines[0], audience) if shell_is_near and not is_no_shell else lines[:1]
        verdicts = [] if readings else [plan.approvals.unchecked(_UNSEEN)]
        readings = readings or lines[:1]
        lines = [readings[0], *lines[1:]]
        judged = lines[is_no_shell:] if shell_is_near else []
        shown = "\n".join([HIDDEN, *lines[1:]] if secret else lines)
        if not judged:
            return _Entry(Admission(plan, self._short(shown), cwd, "type", job=self._job.info.id), None, ())
        earlier = () if is_no_shell else self._earlier
        # An open quote may have been an answer to a prompt, so the command may start on any of these lines.
        script, *others = ("\n".join([*earlier[start:], *judged]) for start in range(len(earlier) + 1))
        verdicts += [plan.approvals.judge(other, cwd=cwd) for other in (*others, *readings[1:])]
        if secret and not is_no_shell:  # a plugin that reviews commands is not shown a password
            own, judged = plan.approvals.judge(script, cwd=cwd), judged[1:]
        else:
            own = self._operations.gate.judge(plan, script, cwd)
        logged_as = shown if secret or is_no_shell else ""
        admission = Admission(plan, script, cwd, "type", job=self._job.info.id, logged_as=logged_as)
        verdict = max([own, *verdicts], key=lambda verdict: _STRICTNESS.index(verdict.decision))
        return _Entry(admission, verdict, continued(earlier, judged))

    def _readings(self, line: str, audience: _Audience) -> list[str]:
        """What a shell may take the line for, the likeliest first. Nothing, if that cannot be told."""
        draft = self._draft
        if not (self._job.info.tty and (draft.text or draft.edited)) or audience.wants_a_secret:
            return [line]
        shown = without_prompt(self._cursor_line()) if audience.sight.waiting else []
        if draft.edited:
            return shown if any(shown) else []
        # Earlier keys may have gone to a prompt for a single key. Those are not behind the shell's prompt.
        kept = next((len(text) for text in shown if draft.text.endswith(text)), len(draft.text))
        return [*dict.fromkeys([line[draft.taken :], line, line[len(draft.text) - kept :]])]

    def _enter(self, entry: _Entry, send: Callable[[], JobInfo], approve: Approve | None) -> JobInfo:
        admission = entry.admission
        try:
            if entry.verdict:
                self._operations.gate.admit(admission, approve, entry.verdict)
        except CommandRefused as refusal:
            if not self._draft.text and not self._draft.edited:
                raise
            left = "What was typed before is still on the line" + ". Ctrl-C clears it" * self._job.info.tty
            raise CommandRefused(refusal.message, hint=f"{refusal.hint} {left}.".strip()) from None
        admission.begin()
        try:
            info = send()
        except BaseException as error:
            mask = admission.plan.backend.mask
            admission.report(error=mask(error.message) if isinstance(error, HermesError) else "It failed.")
            raise
        self._earlier = entry.continued
        try:
            admission.report()
        except ConfigError as error:  # it was typed all the same, and nothing more is until the log has room
            self._operations.notify(error.message)
        return info

    def _cursor_line(self) -> str:
        from hermes_core.sessions.calls.screen import cursor_line

        job = self._job
        start = max(0, job.info.output_bytes - _LONGEST_REDRAW)
        return cursor_line(job.read(start, _LONGEST_REDRAW), job.size)

    def _short(self, text: str) -> str:
        text = self._operations.plan.backend.mask(text)
        more = len(text) - _LONGEST_DATA
        return f"{text[:_LONGEST_DATA]} [and {more:,} more characters]" if more > 0 else text
