"""Profiles, backends, settings and doctor, all read afresh for every request."""

import hmac
import secrets
from dataclasses import asdict

from fastapi import APIRouter

from hermes_core import diagnostics
from hermes_core.config import resolve, set_value
from hermes_core.plugins import discover
from hermes_core.server.errors import RequestRefused
from hermes_core.server.models import (
    BackendChoice,
    BackendChosen,
    Backends,
    BackendState,
    DoctorRow,
    Profiles,
    Selection,
    Setting,
)
from hermes_core.server.routes.arguments import TheGateway, TheLaunch

router = APIRouter(tags=["settings"])

_REVISION_KEY = secrets.token_bytes(32)
"""A plain digest would let a client test guesses at a credential."""


@router.get("/profiles")
def list_profiles(gateway: TheGateway) -> Profiles:
    return Profiles(launch=gateway.profile, profiles=gateway.profiles())


@router.get("/tools/terminal/backends")
def list_backends(launch: TheLaunch) -> Backends:
    """Built-ins, then plugins, including those installed since the gateway started."""
    scope = resolve(launch)
    choice = scope.leaf("terminal.backend")
    rows = [BackendState(**row.as_dict()) for row in diagnostics.backend_rows(scope)]
    return Backends(active=choice.value, pinned=choice.pinned, source=str(choice.origin), backends=rows)


@router.get("/tools/terminal/backend")
def selected_backend(launch: TheLaunch) -> Selection:
    """Loads no plugin and probes no backend, so a client can poll it."""
    scope = resolve(launch)
    choice = scope.leaf("terminal.backend")
    variables = sorted((name, variable.value) for name, variable in scope.variables.items())
    state = ascii((scope.get(""), sorted(scope.pinned), scope.problems, variables))
    revision = hmac.digest(_REVISION_KEY, state.encode(), "sha256").hex()[:16]
    return Selection(backend=choice.value, pinned=choice.pinned, source=str(choice.origin), revision=revision)


@router.put("/tools/terminal/backend")
def choose_backend(gateway: TheGateway, body: BackendChoice) -> BackendChosen:
    """Saves `terminal.backend` for new sessions. Refused when the administrator has pinned it."""
    scope = resolve(gateway.launch_of(body.profile))
    backend = body.backend.strip().lower()
    known = discover(scope).backend_names()
    if backend not in known:
        raise RequestRefused(
            400, f"There is no backend {backend!r}.", hint=f"Choose from: {', '.join(known)}."
        )
    set_value(scope, "terminal.backend", backend)
    return BackendChosen(backend=backend)


@router.get("/settings")
def list_settings(launch: TheLaunch) -> list[Setting]:
    """Secrets are masked."""
    return [Setting(**asdict(row)) for row in diagnostics.setting_rows(resolve(launch))]


@router.get("/doctor")
def doctor(launch: TheLaunch) -> list[DoctorRow]:
    """Creates no sandbox."""
    return [DoctorRow(**finding.as_dict()) for finding in diagnostics.doctor(launch)]
