"""Decides where an AI agent's shell commands run, and runs them there."""

from typing import TYPE_CHECKING, Any

import hermes_sdk

__version__ = "0.2.0"

# Imported on first use, so that each command of the CLI loads only what it needs.
_MODULES = {
    "hermes_core.config": ["Launch", "Scope"],
    "hermes_core.policy.approval": ["Verdict"],
    "hermes_core.sessions": ["Approval", "ApprovalRequest", "Session", "open_session"],
    "hermes_core.sessions.calls.jobs": ["JobBytes", "JobOutput", "SessionJobs"],
    "hermes_core.sessions.async_session": ["AsyncJobs", "AsyncSession", "open_async_session"],
    "hermes_core.sessions.sandboxes.inventory": ["prune_sandboxes"],
    "hermes_core.sessions.calls.builds": ["build_image"],
    "hermes_core.sessions.stored.snapshots": ["Snapshot", "list_snapshots", "remove_snapshot"],
    "hermes_sdk": hermes_sdk.__all__,
    "hermes_sdk.jobs": ["JobInfo"],
    "hermes_sdk.ports": ["ExposedPort"],
}

if TYPE_CHECKING:
    from hermes_core.config import Launch as Launch
    from hermes_core.config import Scope as Scope
    from hermes_core.policy.approval import Verdict as Verdict
    from hermes_core.sessions import *  # noqa: F403
    from hermes_core.sessions.async_session import AsyncJobs as AsyncJobs
    from hermes_core.sessions.async_session import AsyncSession as AsyncSession
    from hermes_core.sessions.async_session import open_async_session as open_async_session
    from hermes_core.sessions.calls.builds import build_image as build_image
    from hermes_core.sessions.calls.jobs import JobBytes as JobBytes
    from hermes_core.sessions.calls.jobs import JobOutput as JobOutput
    from hermes_core.sessions.calls.jobs import SessionJobs as SessionJobs
    from hermes_core.sessions.sandboxes.inventory import prune_sandboxes as prune_sandboxes
    from hermes_core.sessions.stored.snapshots import Snapshot as Snapshot
    from hermes_core.sessions.stored.snapshots import list_snapshots as list_snapshots
    from hermes_core.sessions.stored.snapshots import remove_snapshot as remove_snapshot
    from hermes_sdk import *  # noqa: F403
    from hermes_sdk.jobs import JobInfo as JobInfo
    from hermes_sdk.ports import ExposedPort as ExposedPort
else:
    __all__ = sorted(name for names in _MODULES.values() for name in names)

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(__import__(module, fromlist=[name]), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
