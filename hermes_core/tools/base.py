"""What all tools share. They read the session at each call, since a new pin may change it."""

from collections.abc import Iterable
from contextlib import suppress

from hermes_core.policy.approval import Verdict
from hermes_core.sessions import ApprovalRequest, Session
from hermes_core.sessions.gate import Approve
from hermes_core.tools.text import as_seen
from hermes_core.wire import well_formed
from hermes_sdk import CommandRefused, HermesError, InputError
from hermes_sdk.shell.quoting import quote_path


def nobody_to_ask(request: ApprovalRequest) -> bool:
    raise CommandRefused(
        f"This needs approval, and the client cannot ask the user: {'; '.join(request.reasons)}",
        hint="Tell the user. They can do it themselves, or allow it with `command_allowlist`.",
    )


class Base:
    """The state of one model's tools.

    Args:
        session: Where they work.
        max_output: The most bytes of output or of a file in one result.
        raw_output: Leaves escapes and redrawn lines in output.
        approve: Answers approval questions, in place of the session's callback. The default refuses.
    """

    def __init__(
        self,
        session: Session,
        max_output: int = 50_000,
        *,
        raw_output: bool = False,
        approve: Approve = nobody_to_ask,
    ) -> None:
        require_at_least(1, max_output=max_output)
        self.session = session
        self._max_output = max_output
        self._raw_output = raw_output
        self._approve = approve
        self._described = session.backend, session.traits

    @property
    def max_output(self) -> int:
        limit: int = self.session.scope.get("terminal.max_output_bytes")
        return min(self._max_output, limit)

    def instructions(self) -> str:
        """For the model's prompt."""
        text: str = well_formed(self.session.prompt_hints())
        return text

    def notices(self, *own: str) -> list[str]:
        """What the model should know with the present call's result, or with its error."""
        correction = self._correction()  # first, since looking may move the session, which is a notice too
        return [*well_formed([*self.session.take_notices(), *own]), *correction]

    def question_about_command(self, command: str, cwd: str | None) -> str | None:
        """What the user must be asked before `terminal` or `job_start`, if anything."""
        return self._question_about(f"cd {quote_path(cwd)}\n{command}" if cwd else command)

    def _question_about(self, command: str) -> str | None:
        return self._question(f"in {self.session.cwd}", [(command, self.session.explain(command))])

    def _question(self, where: str, judged: Iterable[tuple[str, Verdict]]) -> str | None:
        verdicts = list(judged)
        asked = [f"{text}\n\n{'; '.join(each.reasons)}" for text, each in verdicts if each.decision == "ask"]
        if not asked or any(each.decision == "deny" for _, each in verdicts):
            return None
        text = self.session.mask("\n\n".join([f"Allow this on {self.session.backend}, {where}?", *asked]))
        # Invisible characters could make the command look like another.
        return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)

    def _readable(self, output: str) -> str:
        if self._raw_output or (seen := as_seen(output)) == output:
            return output
        return self.session.mask(seen)  # a colour may have split a credential

    def _correction(self) -> list[str]:
        """A client reads the instructions once, so new ones go to the model as a notice."""
        place = self.session.backend, self.session.traits
        if place != self._described:
            with suppress(HermesError):  # the next call tries again
                hints = self.instructions()
                self._described = place
                return [f"This replaces the server's instructions:\n{hints}"]
        return []


def require_at_least(least: int, **numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and (not isinstance(number, int) or number < least):
            raise InputError(f"{name} must be a whole number from {least} up, not {number!r}.")
