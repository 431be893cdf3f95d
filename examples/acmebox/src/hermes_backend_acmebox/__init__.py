"""A real sandbox on bubblewrap: this machine's programs, a home of its own, and nothing else."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from hermes_sdk import (
    BackendError,
    Capability,
    SandboxGone,
    SandboxInfo,
    SnapshotInfo,
    StreamEnvironment,
    TerminalEnvironmentProvider,
    hookimpl,
)
from hermes_sdk.host import remove_tree, run_client

HOME = "/home/acme"
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64"]
SYSTEM += ["/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/passwd"]
IN_MEMORY = ["/tmp", "/var/tmp"]
NETWORK = ["/etc/hosts", "/etc/resolv.conf", "/etc/ssl/certs"]
DEFAULT_LIMITS = {"container_cpu": 1, "container_memory": 5120, "container_disk": 51200}


class Acmebox(StreamEnvironment):
    home: Path
    persistent: bool

    def diagnose(self, stderr: str) -> BackendError | None:
        return None if self.home.exists() else SandboxGone(f"Its home {self.home} was removed.")

    def teardown(self) -> None:
        if not self.persistent:
            remove_tree(self.home)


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
    capabilities = frozenset({Capability.SNAPSHOTS, Capability.NO_NETWORK})

    @property
    def env_description(self) -> str:
        if self.scope.offline:  # the core then tells the model the rule
            return "a bubblewrap sandbox"
        network = "the host's network" if self.scope.settings.get("network", False) else "no network"
        return f"a bubblewrap sandbox with {network}"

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
        box.home, box.persistent = home, config.get("container_persistent", True)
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

    def create_snapshot(self, environment: Acmebox, name: str) -> SnapshotInfo:
        self._copy(environment.home, self._saved(name))
        return SnapshotInfo(name, left_out=[f"{place} (it is in memory)" for place in IN_MEMORY])

    def create_from_snapshot(self, snapshot: SnapshotInfo, *, task_id: str, **kwargs: Any) -> Acmebox:
        if not self._saved(snapshot.name).is_dir():
            raise BackendError("The snapshot's files are gone.", hint="Take a new snapshot.")
        self._copy(self._saved(snapshot.name), self._home(task_id))
        return self.create_environment(task_id=task_id, **kwargs)

    def remove_snapshot(self, snapshot: SnapshotInfo) -> None:
        remove_tree(self._saved(snapshot.name))

    def _copy(self, source: Path, target: Path) -> None:
        """In a sandbox too, so that no link that a command makes meanwhile leads to the host's files."""
        target.mkdir()
        options = ["--ro-bind", str(source), "/from", "--bind", str(target), "/to"]
        options += ["--cap-add", "CAP_DAC_OVERRIDE"]  # for files that a command has made unreadable
        done = run_client([*self._bwrap(), *options, "cp", "-a", "/from/.", "/to"], self.scope, timeout=3600)
        if done.returncode:
            raise BackendError(
                f"The files were not copied: {done.stderr[-500:]}", hint="Check the free space."
            )

    def _saved(self, name: str) -> Path:
        return self.scope.state_dir(self.name) / f"snapshot-{quote(name, safe='')}"

    def _home(self, task_id: str) -> Path:
        return self.scope.state_dir(self.name) / f"box-{quote(task_id, safe='')}"

    def _bwrap(self) -> list[str]:
        network = self.scope.settings.get("network", False) and not self.scope.offline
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
        argv += ["--setenv", "LANG", "C.UTF-8", "--proc", "/proc", "--dev", "/dev"]
        for place in IN_MEMORY:
            argv += ["--tmpfs", place]
        for path in filter(os.path.exists, SYSTEM + NETWORK if network or self.scope.offline else SYSTEM):
            argv += ["--ro-bind", path, path]
        return [*argv, "--share-net"] if network else argv


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [AcmeboxProvider()]
