"""From a caller's arguments to a session."""

import os
from collections.abc import Mapping
from typing import Any

from hermes_core.config import Launch
from hermes_core.sessions.backend import Notify, log_warning, scope_of
from hermes_core.sessions.calls.file_calls import AnyPath
from hermes_core.sessions.gate import Approve
from hermes_core.sessions.planning.choices import Choices
from hermes_core.sessions.session import Session
from hermes_sdk import InputError


def open_session(
    backend: str | None = None,
    profile: str | None = None,
    session_id: str | None = None,
    cwd: AnyPath | None = None,
    overlay: Mapping[str, Any] | None = None,
    approve: Approve | None = None,
    *,
    notify: Notify | None = None,
    launch: Launch | None = None,
    fresh: bool = False,
    image: str | None = None,
    settings: Mapping[str, Any] | None = None,
    snapshot: str | None = None,
) -> Session:
    """Reads the settings as they are now. The sandbox is created on first use.

    Args:
        backend: The backend to use in place of the configured one. A pin refuses it.
        profile: The profile whose settings apply.
        session_id: Keeps the directory and the exports between processes.
        cwd: Where the shell starts.
        overlay: Settings that apply below config.yaml.
        approve: Answers approval questions. Without it, a command that needs approval is refused.
        notify: Gets warnings and progress, which otherwise go to the logger `hermes`.
        launch: The variables and the directory to read settings with, in place of this process's.
        fresh: Gives a sandbox that no other session shares. It lasts until `close`, which destroys it.
        image: The image to use in place of the configured one. A pin refuses it.
        settings: Settings that beat config.yaml, as dotted keys or nested mappings. A pin refuses them.
        snapshot: A snapshot's id. The session is then fresh, on the snapshot's backend and image.
    """
    scope = scope_of(profile, launch, backend=backend, overlay=overlay, settings=settings)
    choices = Choices(fresh, image)
    if snapshot is not None:
        from hermes_core.sessions.stored.snapshots import StoredSnapshot

        if image:
            raise InputError("A snapshot brings its own image.", hint="Leave out one of them.")
        choices = Choices(fresh=True, snapshot=StoredSnapshot.held(scope, snapshot))
    return Session(
        scope, session_id, os.fspath(cwd) if cwd else None, approve, notify or log_warning, choices
    )
