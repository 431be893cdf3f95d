"""Finds out whether commands reach the host, with harmless files in the kit's own temporary directory."""

import os
import shlex
import uuid
from pathlib import Path

from hermes_sdk.testing.sandbox import TrialSandbox
from hermes_sdk.testing.trial import Trial


def look_at_host(trial: Trial) -> tuple[str, str]:
    """A command, and the text that it prints only where it reaches the host."""
    canary = _plant(trial)
    return f"cat {' '.join(_routes(canary))} 2>/dev/null", canary.read_text()


def sees_host(trial: Trial, box: TrialSandbox | None = None) -> bool:
    look, sign = look_at_host(trial)
    return sign in (box or trial.sandbox()).output(f"{look}; true")


def changes_host(trial: Trial) -> bool:
    canary = _plant(trial)
    before = {canary: canary.read_text()}
    attempts = [f"(echo changed >>{route}; echo new >{route}.new) 2>/dev/null" for route in _routes(canary)]
    trial.sandbox().output("; ".join([*attempts, "true"]))
    return before != {path: path.read_text() for path in canary.parent.iterdir()}


def _plant(trial: Trial) -> Path:
    """Any user may change it, so that only isolation can protect it."""
    canary = trial.host_dir / uuid.uuid4().hex / "canary"
    canary.parent.mkdir()
    canary.write_text(uuid.uuid4().hex)
    for path, mode in ((trial.host_dir, 0o711), (canary.parent, 0o777), (canary, 0o666)):
        path.chmod(mode)
    return canary


def _routes(path: Path) -> list[str]:
    """A host path as it is, and by way of this process's root, which a shared /proc lays open."""
    return [shlex.quote(route) for route in (str(path), f"/proc/{os.getpid()}/root{path}")]
