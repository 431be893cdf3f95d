"""Turns settings, the dangers of a command and the reviews of plugins into one verdict."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate
from typing import TYPE_CHECKING, Literal

from hermes_core.policy.approval.classifier import Danger, dangers_of
from hermes_core.policy.approval.command import Command, TooComplex
from hermes_core.policy.approval.places import Places
from hermes_core.policy.approval.script import commands_in

if TYPE_CHECKING:
    from hermes_sdk import Review

_MAX_REASONS = 10
_MAX_EVIDENCE = 200


@dataclass(frozen=True)
class Verdict:
    """What policy says to a command.

    Attributes:
        decision: `allow` runs it, `ask` needs approval, and `deny` refuses it.
        reasons: Why it is not simply allowed.
    """

    decision: Literal["allow", "ask", "deny"]
    reasons: tuple[str, ...] = ()


_ALLOW = Verdict("allow")


class ApprovalPolicy:
    """`protected` names Hermes's own directories, whose settings files need approval to change."""

    def __init__(
        self,
        *,
        skip_guards: bool,
        mode: Literal["manual", "off"],
        deny: Sequence[str],
        allowlist: Sequence[str],
        protected: Sequence[str] = (),
    ) -> None:
        self._guarded = not skip_guards and mode != "off"
        self._deny = {glob: _compile(glob) for glob in deny if glob}
        self._allowlist = [entry.strip() for entry in allowlist]
        self._places = Places(protected)

    @property
    def can_refuse(self) -> bool:
        return self._guarded or bool(self._deny)

    def unchecked(self, why: str) -> Verdict:
        """For a command that cannot be read. Approval must not become a way past the deny list."""
        if not self.can_refuse:
            return _ALLOW
        return Verdict("deny" if self._deny else "ask", (f"the command cannot be checked: {why}",))

    def judge(self, command: str, reviews: Iterable["Review"] = (), *, cwd: str = "") -> Verdict:
        """The strictest of our own verdict and the reviews. `cwd` is where relative paths start."""
        verdict = self._own_verdict(command, cwd) if self.can_refuse else _ALLOW
        for review in reviews:
            decision: Literal["ask", "deny"] = "deny" if review.decision == "deny" else "ask"
            if decision == verdict.decision:
                verdict = Verdict(decision, (*verdict.reasons, review.reason))
            elif verdict.decision != "deny":
                verdict = Verdict(decision, (review.reason,))
        return verdict

    def _own_verdict(self, script: str, cwd: str) -> Verdict:
        try:
            commands = commands_in(script, cwd)
        except TooComplex as limit:
            return self.unchecked(f"{limit}; put it in a file, or split it")
        if self._deny and (denials := self._denials(script, commands)):
            return Verdict("deny", denials)
        if not self._guarded:
            return _ALLOW
        found = [(command, danger) for command in commands for danger in dangers_of(command, self._places)]
        if not found:
            return _ALLOW
        asked = [danger for command, danger in found if not self._is_allowlisted(command, danger)]
        if asked and script.strip() not in self._allowlist:
            return Verdict("ask", _reasons(f"{danger.rule}: {_short(danger.evidence)}" for danger in asked))
        return Verdict("allow", ("command_allowlist permits it",))

    def _denials(self, script: str, commands: list[Command]) -> tuple[str, ...]:
        piped = any("|" in glob for glob in self._deny)
        forms = dict.fromkeys(form for command in commands for form in _forms(command, piped=piped))
        forms[_spaced(script)] = None
        matches = ((glob, next(filter(pattern.match, forms), None)) for glob, pattern in self._deny.items())
        return _reasons(f"approvals.deny has {glob!r}: {_short(form)}" for glob, form in matches if form)

    def _is_allowlisted(self, command: Command, danger: Danger) -> bool:
        if danger.rule in self._allowlist:
            return True
        # A glob vouches for one command as it was written, so `rm -rf build*` covers neither `sudo rm ...`
        # nor what a redirection, a substitution or a `..` adds.
        written = command.outermost
        text = written.text
        if danger.redirection or written.substituted or "/.." in text:
            return False
        return any(text == entry or fnmatchcase(text, entry) for entry in self._allowlist)


def _compile(glob: str) -> re.Pattern[str]:
    """Commands are compared without their quotes, so a glob with quotes is also read without them."""
    spellings = dict.fromkeys([_spaced(glob), _spaced(re.sub("[\"']", "", glob))])
    return re.compile("|".join(map(translate, spellings)), re.IGNORECASE)


def _forms(command: Command, *, piped: bool) -> Iterator[str]:
    """The ways in which a deny glob might spell the command."""
    text = command.text
    yield text
    if command.words and command.words[0] != command.program:
        text = " ".join([command.program, *command.words[1:]])
        yield text
    for path in command.writes:
        yield f"{_short(text)} > {path}"
    if piped:
        for stage in command.upstream():
            text = f"{_short(stage.text)} | {text}"
            yield text


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _short(text: str) -> str:
    """Cut between words, because half a credential would no longer be masked."""
    return text if len(text) <= _MAX_EVIDENCE else text[:_MAX_EVIDENCE].rpartition(" ")[0] + " ..."


def _reasons(reasons: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(reasons))
    more = len(distinct) - _MAX_REASONS
    return (*distinct[:_MAX_REASONS], f"and {more} more") if more > 0 else distinct
