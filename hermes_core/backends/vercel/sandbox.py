"""One session of a Vercel sandbox.

Requests go to the session and not to the sandbox's handle, which would resume a stopped one unannounced.
"""

import math
import time

from vercel.sandbox import sync as sdk

from hermes_core.backends.vercel.relay import Relay
from hermes_sdk import SandboxGone
from hermes_sdk.cloud import CloudSandbox, RemoteProcess, SandboxRequest, Service


class VercelSandbox(CloudSandbox):
    def __init__(
        self,
        service: Service,
        handle: sdk.SyncSandbox,
        session: sdk.SyncSandboxRuntimeSession,
        request: SandboxRequest,
    ) -> None:
        self.id = session.id
        self._service = service
        self._handle = handle
        self._session = session
        self._request = request

    @property
    def storage_id(self) -> str | None:
        """A sandbox has no id but its name, and a session's changes with every resume."""
        return str(self._handle.created_at) if self._handle.created_at else None

    def start(self, argv: list[str]) -> RemoteProcess:
        relay = Relay(self._service, self._session, argv)
        return RemoteProcess(relay.follow, relay.stdin.write, relay.stdin.close)

    def running(self) -> bool:
        if self._session.refresh().status == sdk.SandboxStatus.RUNNING:
            return True
        if self._request.persistent:
            return False
        raise SandboxGone("Vercel stopped the sandbox, and it was not persistent.")

    def renew(self) -> str | None:
        # An extension adds to the limit, so ask only for what is missing: other processes extend it too.
        session = self._session.refresh()
        started = (session.started_at or session.requested_at or 0) / 1000
        limit = session.execution_time_limit
        left = started + limit.total_seconds() - time.time() if started and limit else 0
        missing = min(math.floor(self._request.lease - left), self._request.lease)
        if missing < 1:
            return None
        try:
            session.extend_execution_time_limit(missing)
        except sdk.SandboxApiError as error:
            if error.status_code != 400:
                raise
            fate = "Its files are kept" if self._request.persistent else "Its files will be lost"
            return (
                f"Vercel will stop this sandbox in about {math.ceil(left / 60)} min, as it refuses to extend "
                f"it ({error}). {fate}, and running processes end."
            )
        return None

    def stop(self) -> None:
        if self.running():
            self._session.stop()

    def destroy(self) -> None:
        self._handle.destroy(delete_orphan_snapshots=True)
