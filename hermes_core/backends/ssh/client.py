"""The `ssh` command line for a profile's settings."""

import re
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from hermes_core.backends.engine.checks import sentence
from hermes_core.backends.engine.paths import host_path
from hermes_core.backends.ssh.failures import explain
from hermes_sdk import BackendError, BackendUnavailable, ProviderScope
from hermes_sdk.host import run_client

# These come before ~/.ssh/config, so they win over it.
_FIXED = (
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "ConnectTimeout=15",
    "ControlMaster=no",  # a running master is used, but one of ours would end other people's sessions with us
    "LogLevel=ERROR",  # hides the banner, which could pass for an error
    "RemoteCommand=none",
    "RequestTTY=no",
    "ServerAliveCountMax=3",
    "ServerAliveInterval=15",
)


class Client:
    """Creating one checks the settings, and contacts nobody."""

    def __init__(self, scope: ProviderScope) -> None:
        # BatchMode does not reach the ssh that a jump host needs, which could open a dialog.
        self.scope = replace(scope, environ={**scope.environ, "SSH_ASKPASS_REQUIRE": "never"})
        program = shutil.which("ssh", path=scope.environ.get("PATH"))
        if program is None:
            raise BackendUnavailable("ssh is not on PATH.", hint="Install the OpenSSH client.")
        self.program = program
        self.host = _checked_host(scope.terminal.get("ssh_host", ""))
        self._settings = self._options_from_settings()

    @cached_property
    def prefix(self) -> list[str]:
        """Everything before the remote command."""
        resolved = run_client([self.program, "-G", *self._settings, "--", self.host], self.scope, timeout=30)
        # The user's choice to accept a first key stands. A choice to accept any key does not.
        checking = "accept-new" if "\nstricthostkeychecking accept-new\n" in resolved.stdout else "yes"
        options = [
            word for option in (*_FIXED, f"StrictHostKeyChecking={checking}") for word in ("-o", option)
        ]
        return [self.program, *options, *self._settings, "--", self.host]

    def log_in(self) -> str:
        done = run_client([*self.prefix, "exit 0"], self.scope, timeout=60)
        if done.returncode:
            raise self.explain(done.stderr) or BackendError(
                f"Logging in to {self.host} failed: {sentence(done.stderr)}",
                hint="Check that the account has a shell.",
            )
        return f"Logged in to {self.host}."

    def explain(self, stderr: str) -> BackendError | None:
        return explain(stderr, self.host, by_hand=["ssh", *self._settings, self.host])

    def _options_from_settings(self) -> list[str]:
        terminal, options = self.scope.terminal, []
        if terminal.get("ssh_config_file"):
            options += ["-F", str(self._file("ssh_config_file"))]
        if user := terminal.get("ssh_user"):
            options += ["-l", user]
        # The default must not override the Port that ~/.ssh/config gives this host.
        if (port := terminal.get("ssh_port", 22)) != 22 or "terminal.ssh_port" in self.scope.pinned:
            options += ["-p", str(port)]
        if terminal.get("ssh_key"):
            key = str(self._file("ssh_key"))
            escaped = re.sub(r'(["\\])', r"\\\1", key).replace("%", "%%")
            # -i looks for the name as written, and then expands % in it all the same.
            options += ["-o", f'IdentityFile="{escaped}"'] if "%" in key else ["-i", key]
            options += ["-o", "IdentitiesOnly=yes"]
        return options

    def _file(self, key: str) -> Path:
        text = self.scope.terminal[key]
        if "PRIVATE KEY" in text:
            raise BackendUnavailable(
                f"terminal.{key} holds a key.", hint="Set it to the path of the key's file."
            )
        path = host_path(text, self.scope)
        try:
            path.open("rb").close()
        except OSError as error:
            message = f"terminal.{key} names {path}, which cannot be read: {error.strerror}."
            raise BackendUnavailable(message, hint="Correct the path, or unset it.") from None
        return path


def _checked_host(host: str) -> str:
    if not host:
        raise BackendUnavailable(
            "No SSH host is set.", hint="Run `hermes config set terminal.ssh_host HOST`."
        )
    if re.search(r"^-|\s", host) or re.fullmatch(r"[^:]+:\d+", host):
        raise BackendUnavailable(
            f"terminal.ssh_host is {host!r}, which is not a host.",
            hint="Give a name, an address or an alias from ~/.ssh/config. The port is terminal.ssh_port.",
        )
    return host
