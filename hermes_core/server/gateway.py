"""The profiles and sessions that one server process serves."""

import logging
import secrets
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from hermes_core.config import Launch, list_profiles, resolve
from hermes_core.server.errors import RequestRefused
from hermes_core.server.hosted import HostedSession
from hermes_core.server.models import NewSession
from hermes_core.sessions import open_session

_log = logging.getLogger("hermes")


class Gateway:
    """Holds no settings: every session and every request resolves its own from the launch."""

    def __init__(self, launch: Launch, *, isolated: bool, max_sessions: int) -> None:
        self.profile = resolve(launch).profile
        self.max_sessions = max_sessions
        self._launch = launch
        self._isolated = isolated
        self._lock = threading.Lock()
        self._sessions: dict[str, HostedSession] = {}
        self._taken: set[str] = set()  # also the ids of sessions that are opening or closing
        self._stopping = False

    def profiles(self) -> list[str]:
        return [self.profile] if self._isolated else list_profiles(self._launch)

    def launch_of(self, profile: str | None) -> Launch:
        if not profile or profile == self.profile:
            return self._launch
        if self._isolated:
            raise RequestRefused(
                403,
                f"This gateway serves only the profile {self.profile!r}.",
                hint="Start one for the other profile, or start this one without --isolated.",
            )
        if profile not in self.profiles():
            raise RequestRefused(
                404, f"There is no profile {profile!r}.", hint="GET /api/profiles lists them."
            )
        return replace(self._launch, profile=profile)

    def open(self, request: NewSession) -> HostedSession:
        launch = self.launch_of(request.profile)
        id = f"{request.profile or self.profile}:{request.name}" if request.name else secrets.token_hex(6)
        warnings: deque[str] = deque(maxlen=50)

        def notify(message: str) -> None:
            _log.warning("%s", message)
            warnings.append(message)

        self._reserve(id)
        try:
            session = open_session(
                request.backend, session_id=request.name, cwd=request.cwd, notify=notify, launch=launch
            )
        except BaseException:
            self._taken.discard(id)
            raise
        # Without a name, it goes by the id that the audit log uses.
        hosted = HostedSession(id if request.name else session.id, session, warnings)
        with self._lock:
            self._taken.remove(id)
            if not self._stopping:
                self._taken.add(hosted.id)
                self._sessions[hosted.id] = hosted
                return hosted
        hosted.close()
        raise RequestRefused(503, "The gateway is stopping.")

    def find(self, id: str) -> HostedSession:
        if hosted := self._sessions.get(id):
            return hosted
        raise RequestRefused(404, f"There is no session {id!r}.", hint="POST /api/sessions opens one.")

    def sessions(self, profile: str | None = None) -> list[HostedSession]:
        """Those of one profile, or of all."""
        self.launch_of(profile)
        return [each for each in self._sessions.copy().values() if not profile or each.profile == profile]

    def close(self, hosted: HostedSession) -> None:
        if self._sessions.pop(hosted.id, None):
            try:
                hosted.close()
            finally:
                self._taken.discard(hosted.id)

    def stop(self) -> None:
        """Closes every session, whatever becomes of the others, and opens no more."""
        with self._lock:
            self._stopping = True
        sessions = self.sessions()
        for hosted in sessions:
            hosted.cancel()
        with ThreadPoolExecutor(32) as pool:
            closing = {hosted.id: pool.submit(self.close, hosted) for hosted in sessions}
        for id, outcome in closing.items():
            if error := outcome.exception():
                _log.error("Session %s was not cleaned up: %s", id, error)

    def _reserve(self, id: str) -> None:
        with self._lock:
            if id in self._taken:
                raise RequestRefused(409, f"The session {id!r} is already open.", hint="Use it, or close it.")
            if len(self._taken) >= self.max_sessions:
                raise RequestRefused(
                    429,
                    f"The gateway already holds its limit of {self.max_sessions} sessions.",
                    hint="Close one, or start the gateway with a larger --max-sessions.",
                )
            self._taken.add(id)
