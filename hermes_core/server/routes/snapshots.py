"""A profile's snapshots."""

from fastapi import APIRouter, Request

from hermes_core.server.calls import while_connected
from hermes_core.server.models import SnapshotState
from hermes_core.server.routes.arguments import TheLaunch, TheSession
from hermes_core.sessions.stored import snapshots

router = APIRouter(tags=["snapshots"])


@router.post("/sessions/{session_id}/snapshots", status_code=201, response_model=SnapshotState)
async def take_snapshot(hosted: TheSession, request: Request) -> snapshots.Snapshot:
    """Its id is what a new session takes as `snapshot`."""
    return await while_connected(request.receive, hosted.session.snapshot)


@router.get("/snapshots", response_model=list[SnapshotState])
def list_snapshots(launch: TheLaunch) -> list[snapshots.Snapshot]:
    return snapshots.list_snapshots(launch=launch)


@router.delete("/snapshots/{snapshot_id}", status_code=204)
def remove_snapshot(launch: TheLaunch, snapshot_id: str) -> None:
    snapshots.remove_snapshot(snapshot_id, launch=launch)
