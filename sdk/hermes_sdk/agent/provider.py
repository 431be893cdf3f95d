"""One of our providers, with the members that Hermes Agent reads."""

import hashlib
import re
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_sdk.agent.scope import AgentSettings
from hermes_sdk.errors import BackendUnavailable, HermesError, Unsupported
from hermes_sdk.provider import Capability, TerminalEnvironmentProvider, declared_capabilities
from hermes_sdk.traits import Traits

if TYPE_CHECKING:
    from hermes_sdk.agent.environment import EnvironmentBridge

AGENT_DEFAULT_CWD = "/root"
"""What releases that do not read `default_cwd` pass when `terminal.cwd` is unset."""
PROBE_TASK = "prompt-backend-probe"


def _flag(name: str) -> property:
    return property(lambda self: getattr(self.traits(), name))


def _member(name: str) -> property:
    return property(lambda self: getattr(self.for_flags(), name))


def _start_of(provider: TerminalEnvironmentProvider) -> str | None:
    """To the agent, `.` is a directory of the host."""
    return "~" if provider.default_cwd == "." else provider.default_cwd


def _require_network_rule(provider: TerminalEnvironmentProvider) -> None:
    """The agent does not know the setting, and the proxy is the core's."""
    rule = provider.scope.terminal.get("network")
    if rule == "allowlist":
        raise Unsupported("Hermes Agent cannot serve an allowlist.", hint="Set terminal.network to none.")
    if provider.scope.offline and Capability.NO_NETWORK not in declared_capabilities(provider):
        raise Unsupported(
            f"terminal.network is {rule}, but the {provider.name} backend cannot switch its network off.",
            hint="Use a backend that can, or set terminal.network to default.",
        )


class ProviderBridge:
    """Mixed with the agent's base class at registration, since the agent checks `isinstance`."""

    is_remote = _flag("is_remote")
    is_container = _flag("is_container")
    skip_container_guards = _flag("skip_container_guards")
    cache_path_base = _flag("cache_path_base")
    session_isolated_when_nonpersistent = _flag("session_isolated_when_nonpersistent")

    name = _member("name")
    display_name = _member("display_name")
    description = _member("description")
    env_description = _member("env_description")
    default_cwd = property(lambda self: _start_of(self.for_flags()))
    supports_streams = _member("supports_streams")
    probe_at_prompt_build = _member("probe_at_prompt_build")
    setup_instructions = _member("setup_instructions")
    get_setup_schema = _member("get_setup_schema")
    post_setup = _member("post_setup")

    def __init__(self, provider: TerminalEnvironmentProvider, settings: AgentSettings) -> None:
        self._provider, self._settings = provider, settings

    def for_flags(self) -> TerminalEnvironmentProvider:
        return self._provider.bind(self._settings.for_flags())

    def traits(self) -> Traits:
        return Traits.of(self.for_flags())

    @property
    def strip_env_keys(self) -> frozenset[str]:
        return self.traits().strip_env_keys | self._settings.manifest.secret_keys

    def probe(self) -> tuple[str, str]:
        try:
            provider = self._bound()
            _require_network_rule(provider)
            return provider.probe()
        except HermesError as error:
            return "needs_setup", str(error)

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    def check_requirements(self, config: Mapping[str, Any]) -> bool:
        return self.is_available() and self._bound().check_requirements(config)

    def doctor_checks(self) -> list[tuple[bool, str, str]]:
        try:
            return self._bound().doctor_checks()
        except Exception as error:  # the agent's doctor has no guard of its own
            return [(False, f"{self.display_name} is ready", str(error))]

    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> "EnvironmentBridge":
        from hermes_sdk.agent.environment import EnvironmentBridge

        try:
            provider = self._bound()
            _require_network_rule(provider)
            status, detail = provider.probe()
            if status != "ready":
                raise BackendUnavailable(f"The {self.name} backend is not ready.", hint=detail)
            scope, config = provider.scope, dict(container_config or {})
            if task_id == PROBE_TASK and config:
                config["container_persistent"] = False
            chosen = cwd and (cwd != AGENT_DEFAULT_CWD or scope.terminal.get("cwd") == cwd)
            start = cwd if chosen else _start_of(provider) or AGENT_DEFAULT_CWD
            create = partial(
                provider.create_environment,
                cwd=start,
                timeout=timeout,
                task_id=_task_id(scope.home, f"{task_id} offline" if scope.offline else task_id),
                image=image or scope.terminal.get(f"{self.name}_image") or "",
                container_config=config,
            )
            return EnvironmentBridge(
                create,
                scope,
                agent_cwd=cwd,
                persistent=config.get("container_persistent", True),
                capabilities=declared_capabilities(provider),
            )
        except HermesError as error:
            degraded = import_module("tools.environments.base").EnvironmentConnectionError
            raise degraded(error.message, retry_hint=error.hint) from error

    def _bound(self) -> TerminalEnvironmentProvider:
        return self._provider.bind(self._settings.complete(self.strip_env_keys))


def _task_id(home: Path, task_id: str) -> str:
    """The agent calls every profile's sandbox `default`, and puts any character in a session's id."""
    slug = re.sub(r"[^a-z0-9]+", "-", task_id.lower())[:20].strip("-") or "task"
    return f"agent-{slug}-{hashlib.sha256(f'{home}:{task_id}'.encode()).hexdigest()[:12]}"
