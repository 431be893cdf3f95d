"""Running and cancelling commands, and answering their approval questions."""

from functools import partial

from fastapi import APIRouter, Request

from hermes_core.server.calls import EventStream, while_connected
from hermes_core.server.errors import RequestRefused
from hermes_core.server.models import Answer, ExecOutcome, ExecRequest, Question, RunRequest, RunResult
from hermes_core.server.routes.arguments import TheGateway, TheSession

router = APIRouter(tags=["commands"])


@router.post("/sessions/{session_id}/run")
async def run(hosted: TheSession, body: RunRequest, request: Request) -> RunResult:
    """Answers when the command has ended. Closing the connection cancels it."""
    return await while_connected(request.receive, partial(hosted.run, body))


@router.post("/sessions/{session_id}/stream", response_class=EventStream)
def stream(hosted: TheSession, body: RunRequest) -> EventStream:
    """Sends one JSON object a line, by `type`: any `approval` (a Question) and `output` (with `text`),
    then one `result` (a RunResult) or `error` (a Problem). Closing the connection cancels the command.
    """
    return EventStream(
        partial(hosted.run, body), body.timeout or hosted.session.scope.get("terminal.timeout")
    )


@router.post("/sessions/{session_id}/exec", name="exec")
async def exec_process(hosted: TheSession, body: ExecRequest, request: Request) -> ExecOutcome:
    """Runs a process beside the shell, with the shell's directory and exports. It changes neither.
    Closing the connection cancels it.
    """
    return await while_connected(request.receive, partial(hosted.exec, body))


@router.post("/sessions/{session_id}/cancel")
async def cancel(hosted: TheSession) -> dict[str, bool]:
    """Stops the commands that run, are queued or wait for approval. `cancelled` says if there were any."""
    return {"cancelled": hosted.cancel()}


@router.get("/approvals")
def list_approvals(gateway: TheGateway, profile: str | None = None) -> list[Question]:
    """The commands that wait for an answer."""
    return [question for hosted in gateway.sessions(profile) for question in hosted.questions()]


@router.post("/approvals/{approval_id}", status_code=204)
async def answer_approval(gateway: TheGateway, approval_id: str, body: Answer) -> None:
    if not any(hosted.answer(approval_id, body) for hosted in gateway.sessions()):
        raise RequestRefused(
            404,
            f"There is no open question {approval_id!r}.",
            hint="It was answered, cancelled or timed out.",
        )
