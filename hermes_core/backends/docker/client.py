"""Calls the docker or the podman command, and turns its failures into errors with a remedy."""

import json
import re
import shutil
import time
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from hermes_core.backends.engine.checks import sentence
from hermes_sdk import AuthenticationError, BackendError, BackendUnavailable, ProviderScope
from hermes_sdk.host import run_client

_ABSENT = re.compile(r"no such (container|image|object)|image not known|failed to find image", re.I)
_NO_ACCESS = re.compile(r"permission denied while trying to connect|dial unix .*permission denied", re.I)
_NO_DAEMON = re.compile(
    r"(cannot|failed to|unable to) connect to (the )?(docker|podman)|error during connect", re.I
)
_FRAMING = re.compile(r"^(docker: )?Error( response from daemon)?: |^(Run|See) 'docker .*--help'.*", re.M)
_ASK_INFO = ("info", "--format", "{{json .}}")
_INFO_SECONDS = 2
"""How long an answer to `info` is used: from a probe to the creation that follows it."""


class Client:
    def __init__(self, scope: ProviderScope) -> None:
        self.scope = scope
        chosen = scope.secret("HERMES_DOCKER_BINARY")
        names = [chosen] if chosen else ["docker", "podman"]
        program = next(filter(None, (shutil.which(n, path=scope.environ.get("PATH")) for n in names)), None)
        if program is None and chosen:
            message = f"HERMES_DOCKER_BINARY names {chosen}, which was not found."
            raise BackendUnavailable(message, hint="Correct it, or unset it to use docker or podman.")
        if program is None:
            message = "Neither docker nor podman is on PATH."
            raise BackendUnavailable(message, hint="Install Docker or podman, or choose another backend.")
        self.program = program
        self.name = Path(program).name
        self._info: dict[str, Any] = {}
        self._info_expires = 0.0

    def attempt(self, *arguments: str, timeout: float = 120) -> CompletedProcess[str]:
        """Leaves a failure to the caller, unless it is a failure to reach the engine."""
        done = run_client([self.program, *arguments], self.scope, timeout=timeout)
        if done.returncode and _NO_ACCESS.search(done.stderr):
            raise AuthenticationError(
                f"This user may not use {self.name}: {reason(done)}",
                hint="Join the docker group and log in again, or use rootless Docker or podman.",
            )
        if done.returncode and _NO_DAEMON.search(done.stderr):
            raise BackendUnavailable(
                f"The {self.name} engine does not answer: {reason(done)}",
                hint="Start it (`systemctl start docker`, Docker Desktop), or check DOCKER_HOST.",
            )
        return done

    def call(self, *arguments: str, timeout: float = 120) -> str:
        done = self.attempt(*arguments, timeout=timeout)
        if done.returncode:
            raise self.failure(arguments[0], done)
        return done.stdout

    def call_if_present(self, *arguments: str) -> str | None:
        """None if the container or image that the call names does not exist."""
        done = self.attempt(*arguments)
        if done.returncode and not is_absent(done):
            raise self.failure(arguments[0], done)
        return None if done.returncode else done.stdout

    def inspect(self, kind: str, name: str) -> dict[str, Any] | None:
        found = self.call_if_present(kind, "inspect", "--", name)
        return None if found is None else dict(json.loads(found)[0])

    def version(self) -> str:
        """Asks the engine, so that a stopped daemon shows."""
        return f"{self.name} {self.call('version', '--format', '{{.Server.Version}}', timeout=20).strip()}"

    def version_from_info(self) -> str:
        """As `version`, but it saves a call where `info` is needed next. podman's `info` is too slow."""
        if self.name == "docker":
            done = run_client([self.program, *_ASK_INFO], self.scope, timeout=20)
            # An older client succeeds without an engine, and leaves this field empty.
            if not done.returncode and re.search(r'"ServerVersion":"[^"]', done.stdout):
                return f"{self.name} {self._keep_info(done.stdout)['ServerVersion']}"
        return self.version()  # which also words a failure as doctor does

    def info(self) -> dict[str, Any]:
        return self._info if time.monotonic() < self._info_expires else self._keep_info(self.call(*_ASK_INFO))

    def _keep_info(self, answer: str) -> dict[str, Any]:
        self._info, self._info_expires = dict(json.loads(answer)), time.monotonic() + _INFO_SECONDS
        return self._info

    def failure(self, verb: str, done: CompletedProcess[str]) -> BackendError:
        return BackendError(
            f"`{self.name} {verb}` failed: {reason(done)}",
            hint="Check the docker and container settings that `hermes config` shows.",
        )


def is_absent(done: CompletedProcess[str]) -> bool:
    return bool(_ABSENT.search(done.stderr))


def reason(done: CompletedProcess[str]) -> str:
    return sentence(_FRAMING.sub("", done.stderr))
