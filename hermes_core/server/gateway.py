"""The profiles and sessions that one server process serves."""

import logging
import secrets
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hermes_core.config import Launch, list_profiles, resolve
from hermes_core.server.errors import RequestRefused
from hermes_core.server.hosted import HostedSession
from hermes_core.server.models import NewSession
from hermes_core.sessions import open_session
from hermes_sdk import HermesError
from hermes_sdk._waiting import Task

_log = logging.getLogger("hermes")


class Gateway:
    """Holds no settings: every session and every request resolves its own from the launch."""

    def __init__(
        self, launch: Launch, *, isolated: bool, max_sessions: int, idle_seconds: float | None
    ) -> None:
        self.profile = resolve(launch).profile
        self.max_sessions = max_sessions
        self._launch = launch
        self._isolated = isolated
        self._lock = threading.Lock()
        self._sessions: dict[str, HostedSession] = {}
        self._taken: set[str] = set()  # also the ids of sessions that are opening or closing
        self._stopping = threading.Event()
        if idle_seconds:
            Task(partial(self._watch_for_idle, idle_seconds), "idle")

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
            if message not in warnings.copy():  # every reload repeats those of the settings
                _log.warning("%s", message)
            warnings.append(message)

        self._reserve(id)
        try:
            session = open_session(
                request.backend,
                session_id=request.name,
                cwd=request.cwd,
                notify=notify,
                launch=launch,
                fresh=request.fresh,
                image=request.image,
                settings=request.settings,
                snapshot=request.snapshot,
            )
        except BaseException:
            self._taken.discard(id)
            raise
        # Without a name, it goes by the id that the audit log uses.
        hosted = HostedSession(id if request.name else session.id, session, warnings)
        with self._lock:
            self._taken.remove(id)
            if not self._stopping.is_set():
                self._taken.add(hosted.id)
                self._sessions[hosted.id] = hosted
                return hosted
        hosted.close()
        raise RequestRefused(503, "The gateway is stopping.")

    def find(self, id: str) -> HostedSession:
        if hosted := self._sessions.get(id):
            hosted.used_at = time.monotonic()
            return hosted
        raise RequestRefused(404, f"There is no session {id!r}.", hint="POST /api/sessions opens one.")

    def sessions(self, profile: str | None = None) -> list[HostedSession]:
        """Those of one profile, or of all."""
        self.launch_of(profile)
        return [each for each in self._sessions.copy().values() if not profile or each.profile == profile]

    def reload(self, hosted: HostedSession) -> None:
        try:
            hosted.session.reload()
        finally:
            if hosted.session.closed:  # its commands are now meant for a backend that cannot be had
                self.close(hosted)

    def close(self, hosted: HostedSession) -> None:
        if self._sessions.pop(hosted.id, None):
            try:
                hosted.close()
            finally:
                self._taken.discard(hosted.id)

    def stop(self) -> None:
        """Closes every session, whatever becomes of the others, and opens no more."""
        with self._lock:
            self._stopping.set()
        for task in [Task(partial(self._close_or_log, hosted), "close") for hosted in self.sessions()]:
            task.result()

    def _close_or_log(self, hosted: HostedSession) -> None:
        try:
            self.close(hosted)
        except Exception as error:
            _log.error("Session %s was not cleaned up: %s", hosted.id, error)

    def _watch_for_idle(self, seconds: float) -> None:
        checks: dict[HostedSession, Task[None]] = {}
        while not self._stopping.wait(min(seconds / 4, 1)):
            checks = {hosted: task for hosted, task in checks.items() if not task.finished.is_set()}
            for hosted in set(self.sessions()) - checks.keys():
                if hosted.busy:
                    hosted.used_at = time.monotonic()
                elif time.monotonic() - hosted.used_at > seconds:
                    # Each on its own thread, since a sandbox may be slow to answer or to end.
                    checks[hosted] = Task(partial(self._close_if_idle, hosted, hosted.used_at), "close")

    def _close_if_idle(self, hosted: HostedSession, since: float) -> None:
        with suppress(HermesError):  # jobs that cannot be reached keep nothing open
            if any(job.running for job in hosted.session.jobs.list()):
                hosted.used_at = time.monotonic()
        if hosted.used_at == since:
            self._close_or_log(hosted)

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
