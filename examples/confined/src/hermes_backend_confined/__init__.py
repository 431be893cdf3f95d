"""The user's own tools on the user's own project, with the rest of the machine out of sight."""

import shutil
from pathlib import Path
from typing import Any

from hermes_backend_confined.environment import BWRAP, Confined
from hermes_backend_confined.view import View, system
from hermes_sdk import Capability, ConfigError, TerminalEnvironmentProvider, hookimpl
from hermes_sdk.host import run_client

APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR = (
    "AppArmor keeps bubblewrap from using user namespaces. As root, write "
    "`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` "
    "into /etc/apparmor.d/bwrap, and run `apparmor_parser -r /etc/apparmor.d/bwrap`."
)
_NAMESPACES = (
    "bubblewrap needs user namespaces. As root, run `sysctl user.max_user_namespaces=15000`, and on Debian "
    "`sysctl kernel.unprivileged_userns_clone=1`. Inside a container, its engine has to allow them."
)


class ConfinedProvider(TerminalEnvironmentProvider):
    name = "confined"
    display_name = "Confined"
    description = "Your own tools on this project, with the rest of your files out of sight."

    # Commands see this system and change real files, so approvals stay on.
    is_remote = is_container = skip_container_guards = False
    capabilities = frozenset({Capability.NO_NETWORK})

    @property
    def env_description(self) -> str:
        network = "" if self.scope.offline else ", there is no network"
        return (
            "a sandbox on the user's machine where only the project can be changed, the rest of the home is "
            f"hidden{network}, and git's config and hooks are read-only"
        )

    def create_environment(self, *, cwd: str, timeout: float, **kwargs: Any) -> Confined:
        return Confined(View(cwd, self.scope), timeout=timeout, scope=self.scope)

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def probe(self) -> tuple[str, str]:
        if not shutil.which("bwrap", path=self.scope.environ.get("PATH")):
            return "needs_setup", self.setup_instructions()[0]
        trial = run_client([*BWRAP, *system(), "/bin/sh", "-c", ":"], self.scope, timeout=20)
        if not trial.returncode:
            return "ready", ""
        restricted = APPARMOR_RULE.exists() and APPARMOR_RULE.read_text().strip() == "1"
        remedy = _APPARMOR if restricted or "RTM_NEWADDR" in trial.stderr else _NAMESPACES
        return "unavailable", f"{trial.stderr.strip().rstrip('.')}. {remedy}"

    def doctor_checks(self) -> list[tuple[bool, str, str]]:
        try:
            project = (True, "Project", str(View(self.scope.terminal.get("cwd") or ".", self.scope).project))
        except ConfigError as error:
            project = (False, "Project", f"{error.message} {error.hint}")
        return [*super().doctor_checks(), project]

    def setup_instructions(self) -> list[str]:
        return ["Install bwrap: `apt install bubblewrap` or `dnf install bubblewrap` (Linux only)."]


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [ConfinedProvider()]
