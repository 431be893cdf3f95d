"""Files inside a session's backend, as exact bytes."""

from functools import partial
from typing import IO, Annotated, cast

from fastapi import APIRouter, Query, Request, Response

from hermes_core.server.calls import BINARY, Download, Upload, while_connected
from hermes_core.server.routes.arguments import TheSession
from hermes_core.sessions.awaiting import await_in_thread

router = APIRouter(prefix="/sessions/{session_id}/files", tags=["files"])

_CONTENT = {"content": {BINARY: {"schema": {"type": "string", "format": "binary"}}}}


@router.get("", response_class=Response, responses={200: _CONTENT})
async def read_file(
    hosted: TheSession,
    path: str,
    request: Request,
    offset: Annotated[int, Query(ge=0, description="The first byte to return.")] = 0,
    length: Annotated[int | None, Query(ge=0, description="The most bytes to return.")] = None,
) -> Response:
    """A range that reaches past the end gives what there is. A failure in mid-body breaks the connection."""
    session, promised = hosted.session, None
    if request.scope["http_version"] == "1.0":  # it has no chunks, so only a length shows a body cut short
        rest = max(0, await while_connected(request.receive, partial(session.file_size, path)) - offset)
        promised = rest if length is None else min(rest, length)
    return Download(partial(session.stream_file, path, offset=offset, length=length), promised)


@router.put("", status_code=204, openapi_extra={"requestBody": _CONTENT})
async def write_file(hosted: TheSession, path: str, request: Request) -> None:
    """Replaces the file atomically once the whole body is there, and makes the directories above it."""
    await await_in_thread(partial(hosted.session.write_file, path, cast(IO[bytes], Upload(request.receive))))
