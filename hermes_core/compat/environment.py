"""Calls an environment that was written for Hermes Agent the way the agent would."""

import math
from collections.abc import Mapping
from typing import Any

from hermes_core.compat.host import Host


def whole_seconds(timeout: float) -> int:
    """The agent's timeouts are integers, and some plugins reject any other."""
    return max(1, math.ceil(timeout))


class HostedEnvironment:
    def __init__(self, environment: Any, host: Host) -> None:
        self.__wrapped__ = environment
        self._host = host

    def execute(self, command: str, timeout: float | None = None, **kwargs: Any) -> Mapping[str, Any]:
        if timeout is not None:
            kwargs["timeout"] = whole_seconds(timeout)
        if isinstance(stdin := kwargs.get("stdin_data"), bytes):
            kwargs["stdin_data"] = stdin.decode("utf-8", "surrogateescape")
        with self._host.active():
            result: Mapping[str, Any] = self.__wrapped__.execute(self._host.forget_hidden + command, **kwargs)
        return result

    def cleanup(self) -> object:
        name = next(
            (name for name in ("cleanup", "stop", "terminate") if hasattr(self.__wrapped__, name)), "cleanup"
        )
        with self._host.active():
            return getattr(self.__wrapped__, name)()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)
