"""A real sandbox on bubblewrap: this machine's programs, a home of its own, and nothing else."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from hermes_sdk import SandboxInfo, StreamEnvironment, TerminalEnvironmentProvider, hookimpl
from hermes_sdk.host import remove_tree, run_client

HOME = "/home/acme"
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd"]
NETWORK = ["/etc/hosts", "/etc/resolv.conf", "/etc/ssl/certs"]
DEFAULT_LIMITS = {"container_cpu": 1, "container_memory": 5120, "container_disk": 51200}


class Acmebox(StreamEnvironment):
    disposable_home: Path | None = None

    def teardown(self) -> None:
        if self.disposable_home:
            remove_tree(self.disposable_home)


class AcmeboxProvider(TerminalEnvironmentProvider):
    name = "acmebox"
    display_name = "Acmebox"
    description = "A bubblewrap sandbox with a home of its own, and no view of your files."
    default_cwd = HOME

    is_remote = True
    is_container = True
    cache_path_base = "~/.hermes"
    strip_env_keys = frozenset({"ACMEBOX_TOKEN"})
    session_isolated_when_nonpersistent = True
    # No Capability.PARALLEL: each bwrap is a new sandbox, so the SDK must keep to one stream.

    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Acmebox:
        home = self._home(task_id)
        home.mkdir(exist_ok=True)
        box = Acmebox(
            prefix=[*self._bwrap(), "--bind", str(home), HOME], cwd=cwd, timeout=timeout, scope=self.scope
        )
        config = container_config or {}
        if any(config.get(key, default) != default for key, default in DEFAULT_LIMITS.items()):
            self.scope.notify("acmebox cannot enforce terminal.container_cpu, _memory or _disk.")
        if not config.get("container_persistent", True):
            box.disposable_home = home
        return box

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def probe(self) -> tuple[str, str]:
        if not shutil.which("bwrap", path=self.scope.environ.get("PATH")):
            return "needs_setup", self.setup_instructions()[0]
        trial = run_client([*self._bwrap(), "true"], self.scope, timeout=20)
        if trial.returncode:
            return "unavailable", f"{trial.stderr.strip()} (bubblewrap needs user namespaces)"
        return "ready", ""

    def setup_instructions(self) -> list[str]:
        return ["Install bwrap: `apt install bubblewrap` or `dnf install bubblewrap` (Linux only)."]

    def list_sandboxes(self) -> list[SandboxInfo]:
        homes = self.scope.state_dir(self.name).glob("box-*")
        return [SandboxInfo(unquote(home.name.removeprefix("box-")), "stored", str(home)) for home in homes]

    def remove_sandbox(self, task_id: str) -> None:
        remove_tree(self._home(task_id))

    def _home(self, task_id: str) -> Path:
        return self.scope.state_dir(self.name) / f"box-{quote(task_id, safe='')}"

    def _bwrap(self) -> list[str]:
        network = self.scope.settings.get("network", False)
        argv = [
            "bwrap",
            "--unshare-all",
            "--die-with-parent",
            "--new-session",
            "--cap-drop",
            "ALL",
            "--clearenv",
        ]
        argv += ["--setenv", "HOME", HOME, "--setenv", "PATH", "/usr/local/bin:/usr/bin:/bin"]
        argv += ["--setenv", "LANG", "C.UTF-8", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for path in filter(os.path.exists, SYSTEM + NETWORK if network else SYSTEM):
            argv += ["--ro-bind", path, path]
        return [*argv, "--share-net"] if network else argv


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [AcmeboxProvider()]
