"""A session's background jobs."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request

from hermes_core.server.calls import while_connected
from hermes_core.server.models import JobRequest, JobState, JobText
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
    hosted: TheSession, job_id: str, request: Request, wait: Annotated[float, Query(ge=0, le=300)] = 0
) -> JobInfo:
    """Waits up to `wait` seconds for the job to end."""
    jobs = hosted.session.jobs
    look = partial(jobs.wait, job_id, wait) if wait else partial(jobs.poll, job_id)
    return await while_connected(request.receive, look)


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
    return JobText(text=output.text, next_offset=output.next_offset)


@router.delete("/{job_id}", response_model=JobState)
def kill_job(hosted: TheSession, job_id: str) -> JobInfo:
    """Goes on if the client leaves."""
    return hosted.session.jobs.kill(job_id)
