"""A session's background jobs."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request

from hermes_core.server.calls import while_connected
from hermes_core.server.models import JobInput, JobRequest, JobScreen, JobState, JobText, TerminalSize
from hermes_core.server.routes.arguments import TheSession
from hermes_sdk.jobs import JobInfo

router = APIRouter(prefix="/sessions/{session_id}/jobs", tags=["jobs"])

_MAX_READ_BYTES = 1_000_000


@router.post("", status_code=201, response_model=JobState)
async def start_job(hosted: TheSession, body: JobRequest, request: Request) -> JobInfo:
    return await while_connected(request.receive, partial(hosted.start_job, body))


@router.get("", response_model=list[JobState])
async def list_jobs(hosted: TheSession, request: Request) -> list[JobInfo]:
    return await while_connected(request.receive, hosted.session.jobs.list)


@router.get("/{job_id}", response_model=JobState)
async def get_job(
    hosted: TheSession,
    job_id: str,
    request: Request,
    wait: Annotated[float, Query(ge=0, le=300)] = 0,
    until: Literal["exit", "input", "output"] = "exit",
    pattern: Annotated[str | None, Query(max_length=1000)] = None,
    offset: Annotated[int | None, Query(ge=0)] = None,
) -> JobInfo:
    """Waits up to `wait` seconds for the job to end, for `until`, or for `pattern` from `offset` on."""
    jobs = hosted.session.jobs
    look = partial(jobs.wait, job_id, wait, until=until, pattern=pattern, offset=offset)
    return await while_connected(request.receive, look if wait or pattern else partial(jobs.poll, job_id))


@router.post("/{job_id}/input", response_model=JobState)
async def type_into_job(hosted: TheSession, job_id: str, body: JobInput, request: Request) -> JobInfo:
    """Policy applies to a line for a shell. The answer starts at the reply's `output_bytes`."""
    return await while_connected(request.receive, partial(hosted.type_into, job_id, body))


@router.put("/{job_id}/size", response_model=JobState)
async def resize_job(hosted: TheSession, job_id: str, body: TerminalSize, request: Request) -> JobInfo:
    resize = partial(hosted.session.jobs.resize, job_id, body.rows, body.columns)
    return await while_connected(request.receive, resize)


@router.get("/{job_id}/screen")
async def job_screen(hosted: TheSession, job_id: str, request: Request) -> JobScreen:
    """What a person would see on the job's terminal."""
    return JobScreen(text=await while_connected(request.receive, partial(hosted.session.jobs.screen, job_id)))


@router.get("/{job_id}/output")
async def read_job(
    hosted: TheSession,
    job_id: str,
    request: Request,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(gt=0, le=_MAX_READ_BYTES)] = _MAX_READ_BYTES,
) -> JobText:
    """Pass `next_offset` as the next `offset` to follow the output."""
    output = await while_connected(request.receive, partial(hosted.session.jobs.read, job_id, offset, limit))
    return JobText(text=output.text, next_offset=output.next_offset, notices=list(output.notices))


@router.delete("/{job_id}", response_model=JobState)
def kill_job(hosted: TheSession, job_id: str) -> JobInfo:
    """Goes on if the client leaves."""
    return hosted.session.jobs.kill(job_id)
