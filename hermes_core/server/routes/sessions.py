"""Opening, listing, reloading and closing sessions."""

from fastapi import APIRouter

from hermes_core.server.errors import problem_of
from hermes_core.server.models import Hints, NewSession, ProfileChoice, Reloaded, SessionState
from hermes_core.server.routes.arguments import TheGateway, TheSession
from hermes_sdk import HermesError

router = APIRouter(tags=["sessions"])


@router.post("/sessions", status_code=201)
def open_session(gateway: TheGateway, body: NewSession | None = None) -> SessionState:
    """Resolves the profile's settings now, the managed ones included. The sandbox starts on first use."""
    return gateway.open(body or NewSession()).state()


@router.get("/sessions")
def list_sessions(gateway: TheGateway, profile: str | None = None) -> list[SessionState]:
    """The sessions of one profile, or of all."""
    return [hosted.state() for hosted in gateway.sessions(profile)]


@router.get("/sessions/{session_id}")
def get_session(hosted: TheSession) -> SessionState:
    return hosted.state()


@router.delete("/sessions/{session_id}", status_code=204)
def close_session(gateway: TheGateway, hosted: TheSession) -> None:
    """Stops its command and its jobs, and cleans up its sandbox."""
    gateway.close(hosted)


@router.get("/sessions/{session_id}/hints")
def prompt_hints(hosted: TheSession) -> Hints:
    """`text` tells a model where its commands run."""
    return Hints(text=hosted.session.prompt_hints())


@router.post("/sessions/{session_id}/reload")
def reload_session(gateway: TheGateway, hosted: TheSession) -> SessionState:
    """Makes this session alone read `.env` and the other settings again."""
    gateway.reload(hosted)
    return hosted.state()


@router.post("/reload.env")
def reload_env(gateway: TheGateway, body: ProfileChoice | None = None) -> Reloaded:
    """Makes one profile's open sessions read `.env` and the other settings again."""
    outcome = Reloaded(reloaded=[], failed={})
    for hosted in gateway.sessions((body and body.profile) or gateway.profile):
        try:
            gateway.reload(hosted)
        except HermesError as error:
            outcome.failed[hosted.id] = problem_of(error)
        else:
            outcome.reloaded.append(hosted.state())
    return outcome
