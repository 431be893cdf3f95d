"""Runs commands on this machine, as the user."""

import shutil
from typing import Any

from hermes_sdk import Capability, Stream, StreamEnvironment, TerminalEnvironmentProvider


class LocalEnvironment(StreamEnvironment):
    on_host = True

    def start(self, argv: list[str]) -> Stream:
        # `argv` has sh look for bash. Looking here spares every session a process.
        bash = shutil.which("bash", path=self.scope.environ.get("PATH"))
        return self.spawn([bash, "--norc", "-p", "-s"] if bash else argv)


class LocalProvider(TerminalEnvironmentProvider):
    name = "local"
    display_name = "Local"
    description = "Runs commands on this machine, as you. Dangerous ones need approval."
    env_description = "a shell on this machine"
    capabilities = frozenset({Capability.PARALLEL})

    is_remote = False
    is_container = False
    skip_container_guards = False
    cache_path_base = None
    strip_env_keys = frozenset[str]()
    session_isolated_when_nonpersistent = False

    def create_environment(self, *, cwd: str, timeout: float, **kwargs: Any) -> LocalEnvironment:
        return LocalEnvironment(cwd=cwd, timeout=timeout, scope=self.scope)
