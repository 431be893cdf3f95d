"""Starts bubblewrap, and watches over what its mounts cannot hold."""

import dataclasses
import os
import re
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from hermes_backend_confined.git import Repository
from hermes_backend_confined.view import View
from hermes_sdk import BackendError, ConnectionLost, ProviderScope, StreamEnvironment
from hermes_sdk.host import start_client

BWRAP = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
_WATCH_SECONDS = 0.2
_KEPT_OUT = re.compile(
    r"TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|(^|_)(KEY|AUTH|PAT|PASS)S?(_|$)|_PROXY$|^GIT_CONFIG_"
    r"|^(TMPDIR|DISPLAY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR|DOCKER_HOST)$",
    re.IGNORECASE,
)
"""Names of secrets, and of places that are out of sight. terminal.env_passthrough still hands them over."""
_WITH_PASSWORD = re.compile(r"://[^/@\s]*:[^/@\s]+@")


class Confined(StreamEnvironment):
    def __init__(self, view: View, *, timeout: float, scope: ProviderScope) -> None:
        super().__init__(cwd=str(view.start), timeout=timeout, scope=scope)
        self._view = view
        self._was_a_repository = (view.project / ".git").exists()
        self._absent = set() if self._was_a_repository else {view.project / ".git"}
        """What the host's git would run or read, but was not there to be made read-only."""
        self._redirections: list[Path] = []
        self._stopped_for: Path | None = None

    def start(self, argv: list[str]) -> "subprocess.Popen[Any]":
        repository = Repository(self._view.project, self.scope)
        if self._was_a_repository and not repository.common:
            self.notice(
                "The project's .git points outside it, so git does not work here. Start in the main "
                "repository, or add git's directory to plugins.entries.confined.settings.writable."
            )
        self._disarm()
        mounts, guarded = self._view.mounts(repository)
        self._absent |= {path for path in repository.sensitive() if not path.exists()}
        self._redirections, self._stopped_for = repository.redirections(), None
        # Not --unsetenv: a command could read bubblewrap's own variables in /proc.
        environ = {
            name: value
            for name, value in self.scope.environ.items()
            if not (_KEPT_OUT.search(name) or _WITH_PASSWORD.search(value))
        }
        scope = dataclasses.replace(self.scope, environ=environ | repository.identity)
        with ExitStack() as held:
            inodes = {path: _held_inode(path, held) for path in guarded}
            process = start_client([*BWRAP, *mounts, *argv], scope, bufsize=0)
            watched = (process, inodes, held.pop_all())
        threading.Thread(target=self._watch, args=watched, name="confined", daemon=True).start()
        return process

    def diagnose(self, stderr: str) -> BackendError | None:
        if not self._stopped_for:
            return None
        return ConnectionLost(
            f"The sandbox was stopped, because {self._stopped_for} was replaced and so no longer read-only.",
            hint="The next command starts it again.",
        )

    def teardown(self) -> None:
        self._disarm()
        for made in sorted(filter(Path.exists, self._absent)):
            self.scope.notify(
                f"{made} is new, so commands could write hooks or config for git there. Read those first."
            )

    def _watch(self, process: "subprocess.Popen[Any]", inodes: dict[Path, int], held: ExitStack) -> None:
        """When the host's git saves its config, it replaces the file, and Linux drops our mount from it."""
        with held:
            while process.poll() is None:
                self._disarm()
                if replaced := next((path for path, inode in inodes.items() if _inode(path) != inode), None):
                    self._stopped_for = replaced
                    self.notice(f"The sandbox was started again, to keep the new {replaced} read-only.")
                    return process.kill()
                time.sleep(_WATCH_SECONDS)
        return None

    def _disarm(self) -> None:
        """No mount can keep a name from being created, short of leaving a file under it."""
        for path in self._redirections:
            with suppress(FileNotFoundError):
                path.rename(f"{path}.disabled-{os.urandom(4).hex()}")
                warning = f"{path} appeared, which would give git another config. It was renamed."
                self.notice(warning)
                self.scope.notify(warning)


def _held_inode(path: Path, held: ExitStack) -> int:
    """It stays open, or else a file that is replaced twice could get its first number back."""
    descriptor = os.open(path, os.O_PATH)
    held.callback(os.close, descriptor)
    return os.fstat(descriptor).st_ino


def _inode(path: Path) -> int:
    try:
        return path.stat().st_ino
    except OSError:
        return 0
