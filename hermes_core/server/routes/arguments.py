"""What the routes receive in place of ids and names."""

from typing import Annotated

from fastapi import Depends, Request

from hermes_core.config import Launch
from hermes_core.server.gateway import Gateway
from hermes_core.server.hosted import HostedSession


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


TheGateway = Annotated[Gateway, Depends(_gateway)]


async def _session(gateway: TheGateway, session_id: str) -> HostedSession:
    return gateway.find(session_id)


def _launch(gateway: TheGateway, profile: str | None = None) -> Launch:
    return gateway.launch_of(profile)


TheSession = Annotated[HostedSession, Depends(_session)]
TheLaunch = Annotated[Launch, Depends(_launch)]
