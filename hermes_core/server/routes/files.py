"""Files inside a session's backend, as exact bytes."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from hermes_core.server.routes.arguments import TheSession

router = APIRouter(prefix="/sessions/{session_id}/files", tags=["files"])

_BINARY = "application/octet-stream"
_CONTENT = {"content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}}}


@router.get("", response_class=Response, responses={200: _CONTENT})
def read_file(hosted: TheSession, path: str) -> Response:
    return Response(hosted.session.read_file(path), media_type=_BINARY)


@router.put("", status_code=204, openapi_extra={"requestBody": _CONTENT})
async def write_file(hosted: TheSession, path: str, request: Request) -> None:
    """Replaces the file atomically, and makes the directories above it."""
    await to_thread.run_sync(hosted.session.write_file, path, await request.body())
