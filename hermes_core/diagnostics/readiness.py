"""Whether commands could run on a backend. Doctor, `backends`, `setup` and the pickers all ask here.

A session makes the same probe, and a backend's checks raise the errors that creating a sandbox would.
"""

import os
from dataclasses import dataclass, field

from hermes_core.config import Scope
from hermes_core.policy.paths import runs_on_host
from hermes_core.sessions.backend import Backend, starting_directory
from hermes_core.sessions.planning import network
from hermes_sdk import ConfigError, TerminalEnvironmentProvider, Unsupported

CHECK_SECONDS = 45.0  # unlike a probe, a check may go to the network

Check = tuple[bool, str, str]
_STATUSES = ("ready", "needs_setup", "unavailable")


@dataclass(frozen=True)
class Readiness:
    probed: tuple[str, str]
    checks: list[Check] = field(default_factory=list)
    fault: BaseException | None = None
    """What `doctor_checks` raised. That is the plugin's mistake, and stops no command."""

    @property
    def verdict(self) -> tuple[str, str]:
        """A status and its reason."""
        failed = [detail or f"Check failed: {what}" for ok, what, detail in self.checks if not ok]
        return ("needs_setup", " ".join(failed)) if failed and self.probed[0] == "ready" else self.probed


def probe(provider: TerminalEnvironmentProvider) -> tuple[str, str]:
    status, detail = provider.probe()
    if status not in _STATUSES:
        return "unavailable", f"Its probe gave the unknown status {status!r}. {detail or ''}".rstrip()
    return status, str(detail or "")


def assess(scope: Scope, backend: Backend, probed: tuple[str, str]) -> Readiness:
    """Adds the slow checks to a probe's answer."""
    own = _network_checks(scope, backend) + _directory_checks(scope, backend)
    try:
        rows = backend.provider.doctor_checks()
        return Readiness(
            probed, [(bool(ok), str(what), str(detail or "")) for ok, what, detail in rows] + own
        )
    except (Exception, SystemExit) as error:
        return Readiness(probed, own, error)


def obstacle(scope: Scope, name: str) -> str:
    """Why the settings forbid a backend, however well it works."""
    refusals = [problem.as_error() for problem in scope.problems if problem.level == "refusal"]
    try:
        scope.require_allowed(name)
    except ConfigError as error:
        refusals.append(error)
    return refusals[0].message if refusals else ""


def not_checked(scope: Scope, backend: Backend) -> str:
    """What only a real sandbox can tell."""
    if runs_on_host(backend.traits):
        return ""
    unknown = ["whether a shell starts there"]
    if backend.traits.is_container:
        unknown = ["whether the image starts with its user, mounts and limits, and has a shell"]
    if scope.get(network.SETTING) == "allowlist":
        unknown.append("whether it has the stream and the perl that an allowlist needs")
    if cwd := scope.get("terminal.cwd"):
        unknown.append(f"whether it has terminal.cwd ({cwd})")
    return f"Only a real sandbox can show {', and '.join(unknown)}. `hermes doctor --live` starts one."


def _network_checks(scope: Scope, backend: Backend) -> list[Check]:
    try:
        network.require_enforced(scope, backend)
    except Unsupported as refusal:
        return [(False, "Network rule", f"{refusal.message} {refusal.hint}")]
    return []


def _directory_checks(scope: Scope, backend: Backend) -> list[Check]:
    if not runs_on_host(backend.traits):
        return []
    directory = starting_directory(backend, scope, None) or ""
    if os.path.isdir(directory) and os.access(directory, os.X_OK):
        return []
    detail = (
        f"Commands cannot start in {directory}. Create it, or set terminal.cwd to a directory that exists."
    )
    return [(False, "Start directory", detail)]
