"""Where the audit log is, and what it may be when the administrator requires it."""

import os
from pathlib import Path

from hermes_core.config import PinnedError, Scope


def audit_path(scope: Scope) -> Path:
    return scope.home / Path(scope.get("audit.path") or "logs/audit.jsonl").expanduser()


def require_lasting(scope: Scope, path: Path) -> None:
    """Only an administrator may send a required log to a pipe or a device, and not to /dev/null either."""
    if "audit.enabled" not in scope.pinned or os.path.isfile(path) or not os.path.exists(path):
        return
    chosen = scope.leaf("audit.path")
    if chosen.pinned and os.path.isabs(chosen.value) and not os.path.samefile(path, os.devnull):
        return
    raise PinnedError(
        f"The audit log {path} is not a regular file, and your administrator requires the log "
        f"({scope.leaf('audit.enabled').origin.path}).",
        hint="Nothing runs without it. Make audit.path name a regular file.",
    )
