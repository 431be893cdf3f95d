"""The `ssh` backend: a shell on another machine, over one connection."""

import re
import shlex
from typing import Any

from hermes_core.backends.engine.checks import Row, check, status
from hermes_core.backends.ssh.client import Client
from hermes_sdk import BackendError, Capability, Stream, StreamEnvironment, TerminalEnvironmentProvider


class SshProvider(TerminalEnvironmentProvider):
    name = "ssh"
    display_name = "SSH"
    description = "Another machine, through your OpenSSH client."
    env_description = "a remote machine reached over SSH"
    default_cwd = "~"
    is_remote = True
    is_container = False
    skip_container_guards = False
    cache_path_base = "~/.hermes"
    capabilities = frozenset({Capability.PARALLEL})
    strip_env_keys: frozenset[str] = frozenset()
    session_isolated_when_nonpersistent = False

    def create_environment(self, *, cwd: str, timeout: float, **kwargs: Any) -> "SshEnvironment":
        return SshEnvironment(Client(self.scope), cwd=cwd, timeout=timeout)

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def probe(self) -> tuple[str, str]:
        return status("needs_setup", lambda: Client(self.scope).host)

    def doctor_checks(self) -> list[Row]:
        return [check("SSH login", lambda: Client(self.scope).log_in())]

    def setup_instructions(self) -> list[str]:
        return ["Connect once with `ssh HOST` to record its key. Logging in must need no password."]

    def get_setup_schema(self) -> dict[str, Any]:
        questions: list[dict[str, Any]] = [
            {"key": "TERMINAL_SSH_HOST", "prompt": "Host, or an alias from ~/.ssh/config", "required": True},
            {"key": "TERMINAL_SSH_USER", "prompt": "User"},
            {"key": "TERMINAL_SSH_PORT", "prompt": "Port"},
            {"key": "TERMINAL_SSH_KEY", "prompt": "Path of the private key"},
        ]
        return super().get_setup_schema() | {"env_vars": [{**item, "secret": False} for item in questions]}


class SshEnvironment(StreamEnvironment):
    def __init__(self, client: Client, *, cwd: str, timeout: float) -> None:
        super().__init__(cwd=cwd, timeout=timeout, scope=client.scope)
        self.client = client

    def start(self, argv: list[str]) -> Stream:
        return self.spawn([*self.client.prefix, for_any_shell(argv)])

    def diagnose(self, stderr: str) -> BackendError | None:
        return self.client.explain(stderr)


def for_any_shell(argv: list[str]) -> str:
    """A command line that bash, csh and fish all read alike, since the login shell gets it first.

    They disagree about quotes, `!` and newlines, so those travel as octal escapes for `sh` to decode.
    """
    line = shlex.join(argv).encode()
    escaped = re.sub(rb"[^A-Za-z0-9 /.=_-]", lambda found: b"\\%03o" % found[0][0], line).decode()
    return f"""exec sh -c 'eval "$(printf "exec {escaped}")"'"""
