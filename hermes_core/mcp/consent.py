"""Approval by the person behind the client. No argument of a tool can stand in for it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult
from pydantic import BaseModel, Field

from hermes_core.sessions import ApprovalRequest
from hermes_core.tools import Tools
from hermes_core.tools.base import nobody_to_ask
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
answered: ContextVar[Answer] = ContextVar("answered")
"""For the present call."""


def questions(tools: Tools) -> dict[str, Callable[..., Question]]:
    """For each tool that may need approval, what asks for it before the tool runs."""

    def about_command(command: str, cwd: str | None, context: Context) -> Question:
        return _put(tools.question_about_command(command, cwd), context)

    def about_input(id: str, text: str, context: Context) -> Question:
        return _put(tools.question_about_input(id, text), context)

    def about_file(tool: str) -> Callable[..., Question]:
        def ask(path: str, context: Context) -> Question:
            return _put(tools.question_about_file(tool, path), context)

        return ask

    files = {tool: about_file(tool) for tool in ("read_file", "write_file", "edit_file")}
    return {"terminal": about_command, "job_start": about_command, "job_input": about_input, **files}


def approves(request: ApprovalRequest) -> bool:
    answer = answered.get(None)
    if not isinstance(answer, AcceptedElicitation):
        return False
    if request.backend != asked_about.get():
        raise CommandRefused(
            f"Commands moved from {asked_about.get()} to {request.backend} meanwhile, so nothing ran.",
            hint="Send the call again, and the user is asked about the new place.",
        )
    return answer.data.approve if isinstance(answer.data, Form) else nobody_to_ask(request)


def _put(question: str | None, context: Context) -> Question:
    modes = context.client_capabilities.elicitation if context.client_capabilities else None
    can_ask = modes is not None and (modes.form is not None or modes.url is None)  # no mode named means forms
    return Elicit(question, Form) if question and can_ask else NotAsked()
