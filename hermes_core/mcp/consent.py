"""Approval by the person behind the client. No argument of a tool can stand in for it."""

from contextvars import ContextVar
from dataclasses import dataclass

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult
from pydantic import BaseModel, Field

from hermes_core.sessions import ApprovalRequest, Session
from hermes_sdk import CommandRefused


class Form(BaseModel):
    approve: bool = Field(title="Allow it once")


@dataclass(frozen=True)
class NotAsked:
    """There was nothing to ask, or no way to."""


Question = Elicit[Form] | NotAsked
Answer = ElicitationResult[Form]

asked_about: ContextVar[str] = ContextVar("asked_about")
"""The backend when the present call began. An answer holds for no other."""


def question(session: Session, context: Context, command: str) -> Question:
    verdict = session.explain(command)
    if verdict.decision != "ask" or not _can_ask(context):
        return NotAsked()
    text = f"Allow this on {session.backend}, in {session.cwd}?\n\n{command}\n\n{'; '.join(verdict.reasons)}"
    # Invisible characters could make the command look like another.
    shown = (
        each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in session.mask(text)
    )
    return Elicit("".join(shown), Form)


def approves(answer: Answer, request: ApprovalRequest) -> bool:
    """With `answer` bound, the session's approval callback."""
    if not isinstance(answer, AcceptedElicitation):
        return False
    if request.backend != asked_about.get():
        raise CommandRefused(
            f"Commands moved from {asked_about.get()} to {request.backend} meanwhile, so nothing ran.",
            hint="Send the call again, and the user is asked about the new place.",
        )
    if isinstance(answer.data, Form):
        return answer.data.approve
    raise CommandRefused(
        f"This needs approval, and the client cannot ask the user: {'; '.join(request.reasons)}",
        hint="Tell the user. They can do it themselves, or allow it with `command_allowlist`.",
    )


def _can_ask(context: Context) -> bool:
    modes = context.client_capabilities.elicitation if context.client_capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)  # no mode named means forms
