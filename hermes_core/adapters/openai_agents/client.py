"""Creates, resumes and deletes the sandboxes of an agent's runs."""

import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

from agents.sandbox import Manifest, SnapshotSpec, resolve_snapshot
from agents.sandbox.errors import WorkspaceStartError
from agents.sandbox.session import (
    BaseSandboxClient,
    BaseSandboxClientOptions,
    Dependencies,
    Instrumentation,
    SandboxSession,
    SandboxSessionState,
)
from agents.sandbox.snapshot import SnapshotBase

from hermes_core.adapters.common import start_fresh
from hermes_core.adapters.openai_agents.session import HermesSandboxSession, HermesSandboxSessionState
from hermes_core.sessions.gate import Approve


class HermesSandboxClientOptions(BaseSandboxClientOptions):
    """What one sandbox is made with.

    Args:
        image: The image to use in place of the configured one. A pin refuses it.
        exposed_ports: The ports that `resolve_exposed_port` may bring to the host's loopback.
    """

    type: Literal["hermes"] = "hermes"
    image: str | None = None
    exposed_ports: tuple[int, ...] = ()


class HermesSandboxClient(BaseSandboxClient[HermesSandboxClientOptions | None]):
    """Gives each run a fresh sandbox. These arguments are not saved, so no saved run can change them.

    Args:
        backend: The backend to use in place of the configured one. A pin refuses it.
        profile: The profile whose settings apply.
        settings: Settings that beat config.yaml. A pin refuses them.
        approve: Answers approval questions, and may be async. Without it, such a command is refused.
        instrumentation: The SDK's sinks for sandbox events.
        dependencies: The SDK's dependencies, such as the client of a remote snapshot.
    """

    backend_id = "hermes"
    supports_default_options = True

    def __init__(
        self,
        backend: str | None = None,
        *,
        profile: str | None = None,
        settings: Mapping[str, Any] | None = None,
        approve: Approve | None = None,
        instrumentation: Instrumentation | None = None,
        dependencies: Dependencies | None = None,
    ) -> None:
        self._start = partial(
            start_fresh, backend=backend, profile=profile, settings=settings, approve=approve
        )
        self._instrumentation = instrumentation
        self._dependencies = dependencies
        self._sessions = WeakValueDictionary[uuid.UUID, HermesSandboxSession]()

    async def create(
        self,
        *,
        snapshot: SnapshotSpec | SnapshotBase | None = None,
        manifest: Manifest | None = None,
        options: HermesSandboxClientOptions | None = None,
    ) -> SandboxSession:
        options, session_id = options or HermesSandboxClientOptions(), uuid.uuid4()
        state = HermesSandboxSessionState(
            session_id=session_id,
            manifest=self._validate_manifest_for_create(manifest or Manifest()),
            snapshot=resolve_snapshot(snapshot, str(session_id)),
            exposed_ports=options.exposed_ports,
            image=options.image,
        )
        return self._session_for(state)

    async def resume(self, state: SandboxSessionState) -> SandboxSession:
        """A sandbox that this client still has open goes on. Otherwise a new one gets the run's snapshot."""
        if not isinstance(state, HermesSandboxSessionState):
            raise TypeError(f"HermesSandboxClient cannot resume a {state.type!r} sandbox.")
        state.assert_path_grants_rebound()
        return self._session_for(state)

    async def delete(self, session: SandboxSession) -> SandboxSession:
        await session.shutdown()
        return session

    def deserialize_session_state(self, payload: dict[str, object]) -> SandboxSessionState:
        return self._deserialize_session_state_payload(payload, HermesSandboxSessionState)

    def _session_for(self, state: HermesSandboxSessionState) -> SandboxSession:
        if grants := [grant.path for grant in state.manifest.extra_path_grants if grant.host_path]:
            message = f"A hermes sandbox cannot mount a host_path at {grants[0]}. Use the backend's settings."
            raise WorkspaceStartError(path=Path(grants[0]), message=message, retryable=False)
        if inner := self._sessions.get(state.session_id):
            inner.state = state
        else:
            inner = self._sessions[state.session_id] = HermesSandboxSession(state, self._start)
        return self._wrap_session(inner, instrumentation=self._instrumentation)
