"""Stands between the core and an environment that was written for Hermes Agent."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from hermes_core.compat.host import Host


class HostedEnvironment:
    def __init__(self, environment: Any, host: Host) -> None:
        self.__wrapped__ = environment
        self._host = host

    @property
    def execute(self) -> Callable[..., Any]:
        """Keeps the plugin's signature, which tells the engine whether it takes stdin."""
        execute = self._host.member(self.__wrapped__, "execute")

        @wraps(execute)
        def without_credentials(command: str, *args: Any, **kwargs: Any) -> Any:
            return execute(self._host.unset_line(settings=False) + command, *args, **kwargs)

        return without_credentials

    def __getattr__(self, name: str) -> Any:
        return self._host.member(self.__wrapped__, name)
