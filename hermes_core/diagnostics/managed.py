"""Whether the administrator's pins hold."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from hermes_core.config import Scope
from hermes_core.config.locations import CONFIG_FILE, ENV_FILE
from hermes_core.config.secrets import looks_secret, masked
from hermes_core.diagnostics.findings import Finding
from hermes_core.diagnostics.gaps import gap_findings

_LABEL = "Managed scope"


def managed_findings(scope: Scope, secret_keys: Collection[str]) -> Iterator[Finding]:
    managed = scope.managed
    if not managed.exists:
        yield Finding("ok", _LABEL, f"None: there is no {managed.directory}.")
        return
    variables = managed.env.variables
    counts = f"{_count(len(scope.pinned), 'pinned key')}, {_count(len(variables), 'variable')}"
    yield Finding("ok", _LABEL, f"{managed.directory}: {counts}{', strict' * managed.strict}.")

    if (scope.pinned or variables) and (reason := _why_advisory(managed.directory)):
        remedy = "Run as an ordinary user, and let root own the directory (0755) and its files (0644)."
        yield Finding("warning", _LABEL, f"The pins are only advisory: {reason}.", remedy)
    if credentials := [
        name
        for name, variable in variables.items()
        if variable.value
        and (name in secret_keys or looks_secret(name) or masked("", variable.value) != variable.value)
    ]:
        detail = f"{managed.directory / ENV_FILE} holds a credential, which every user can read: "
        yield Finding("warning", _LABEL, detail + ", ".join(credentials), "Move it to each user's own .env.")
    if steered := [name for name in managed.config.layer.references if name not in variables]:
        detail = f"{managed.directory / CONFIG_FILE} refers to {', '.join(steered)}, which a user can set."
        yield Finding("warning", _LABEL, detail, "Write the value itself, or set it in the managed .env.")
    yield from gap_findings(scope)


def _why_advisory(directory: Path) -> str | None:
    if os.geteuid() == 0:
        return "this user is root"
    # An owner can change a mode, and whoever can write the parent can replace the directory.
    for path in (directory, directory / CONFIG_FILE, directory / ENV_FILE):
        if os.access(path, os.W_OK):
            return f"{path} is writable by this user"
        if os.path.exists(path) and path.stat().st_uid == os.geteuid():
            return f"this user owns {path}"
    if os.access(directory.parent, os.W_OK) and not directory.parent.stat().st_mode & 0o1000:
        return f"{directory.parent} is writable by this user"
    return None


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
