"""A session's exposed ports."""

from functools import partial

from fastapi import APIRouter, Request

from hermes_core.server.calls import while_connected
from hermes_core.server.errors import RequestRefused
from hermes_core.server.models import PortRequest, PortState
from hermes_core.server.routes.arguments import TheSession
from hermes_sdk.ports import ExposedPort

router = APIRouter(prefix="/sessions/{session_id}/ports", tags=["ports"])


@router.post("", status_code=201)
async def expose_port(hosted: TheSession, body: PortRequest, request: Request) -> PortState:
    """The address is on the gateway's own loopback, whatever the gateway listens on."""
    return _state(await while_connected(request.receive, partial(hosted.session.expose, body.port)))


@router.get("")
def list_ports(hosted: TheSession) -> list[PortState]:
    return [*map(_state, hosted.session.ports)]


@router.delete("/{port}", status_code=204)
def close_port(hosted: TheSession, port: int) -> None:
    for exposed in hosted.session.ports:
        if exposed.port == port:
            return exposed.close()
    raise RequestRefused(404, f"The port {port} is not exposed.", hint="Give its number inside the sandbox.")


def _state(exposed: ExposedPort) -> PortState:
    return PortState(port=exposed.port, host_port=exposed.host_port, url=exposed.url)
