"""Stands between the core and a provider that came through `register(ctx)`, and its environments."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Self

from hermes_core.compat.host import Host
from hermes_sdk import Environment, ProviderScope, ShellEnvironment, TerminalEnvironmentProvider, Traits

_OWN = {"bind", "create_environment", "scope"}


class AgentProvider(TerminalEnvironmentProvider):
    """The base class that plugins import as `agent.terminal_env_provider.TerminalEnvironmentProvider`."""


def hosted(provider: TerminalEnvironmentProvider, host: Host) -> TerminalEnvironmentProvider:
    with host.active():
        secret_keys = host.secret_keys | Traits.of(provider).strip_env_keys
    return HostedProvider(provider, replace(host, secret_keys=secret_keys))


class HostedProvider(TerminalEnvironmentProvider):
    """Every public member is the plugin's own, read or called with the session's settings in force."""

    def __init__(self, provider: TerminalEnvironmentProvider, host: Host) -> None:
        self.__wrapped__ = provider
        self._host = host
        self._scope = host.bound

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in _OWN:
            return super().__getattribute__(name)
        return self._host.member(self.__wrapped__, name)

    @property
    def name(self) -> str:
        return self.__wrapped__.name

    def bind(self, scope: ProviderScope) -> Self:
        # Hermes Agent never copies a provider, so one written for it may keep state on itself.
        provider = self.__wrapped__
        bound = provider if isinstance(provider, AgentProvider) else provider.bind(scope)
        return type(self)(bound, replace(self._host, bound=scope))

    def create_environment(self, **arguments: Any) -> Environment:
        if isinstance(self.__wrapped__, AgentProvider):  # some reject a float, or None for no image
            arguments |= {
                "timeout": math.ceil(arguments["timeout"]),
                "image": arguments.get("image") or "",
            }
            self._host.warn_if_not_carried()
        with self._host.active():
            environment = self.__wrapped__.create_environment(**arguments)
        if isinstance(environment, ShellEnvironment) or not hasattr(environment, "execute"):
            return environment
        return HostedEnvironment(environment, self._host)


class HostedEnvironment:
    def __init__(self, environment: Any, host: Host) -> None:
        self.__wrapped__ = environment
        self._host = host

    @property
    def execute(self) -> Callable[..., Any]:
        """The engine reads its signature, to learn whether input can stay off the command line."""
        execute = self._host.member(self.__wrapped__, "execute")

        def without_credentials(command: str, *args: Any, **kwargs: Any) -> Any:
            return execute(self._host.unset_line(settings=False) + command, *args, **kwargs)

        def with_stdin(command: str, *args: Any, stdin_data: str | None = None, **kwargs: Any) -> Any:
            given = {} if stdin_data is None else {"stdin_data": stdin_data}
            return without_credentials(command, *args, **given, **kwargs)

        match getattr(self.__wrapped__, "_stdin_mode", None):
            case None:  # no BaseEnvironment, so its own signature tells
                return wraps(execute)(without_credentials)
            case "heredoc":
                return without_credentials
            case _:
                return with_stdin

    def __getattr__(self, name: str) -> Any:
        return self._host.member(self.__wrapped__, name)
