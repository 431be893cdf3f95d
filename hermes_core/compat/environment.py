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
