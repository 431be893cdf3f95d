"""Makes whatever `create_environment` returned into a `ShellEnvironment`."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import Waiting
from hermes_sdk.capabilities import require_methods
from hermes_sdk.environment import OneShotEnvironment, ShellEnvironment, runtime_of
from hermes_sdk.errors import BackendError
from hermes_sdk.provider import Capability
from hermes_sdk.runtime.bare import BareRuntime
from hermes_sdk.runtime.calls import LATE_SECONDS, names_parameter
from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.answers import exit_code_of, output_bytes
from hermes_sdk.shell.frames import random_tag
from hermes_sdk.shell.quoting import to_text
from hermes_sdk.shell.request import STOP_SECONDS

_TEARDOWN_METHODS = ("cleanup", "stop", "terminate")


def adapt(
    environment: Any,
    *,
    cwd: str,
    timeout: float,
    scope: ProviderScope | None = None,
    capabilities: Collection[Capability] = (),
    backend: str = "",
) -> ShellEnvironment:
    """`capabilities` and `backend` are what its provider declares and is called."""
    environment = awaited(environment)
    try:
        require_methods(environment, capabilities, backend)
    except BackendError:
        with suppress(Exception), Waiting():  # nobody else will get it to clean up
            _clean_up(environment)
        raise
    if isinstance(environment, ShellEnvironment):
        shell = environment
    else:
        shell = BareEnvironment(environment, cwd=cwd, timeout=timeout, scope=scope)
    runtime = runtime_of(shell)
    runtime.scope = runtime.scope or scope
    runtime.parallel = Capability.PARALLEL in capabilities
    runtime.file_api = environment if Capability.FILES in capabilities else None
    runtime.run_apart = environment.run_apart if Capability.STDERR in capabilities else None
    runtime.backend = backend or runtime.backend
    return shell


class BareEnvironment(OneShotEnvironment):
    """Holds an object that has only `execute` and `cleanup`."""

    _hermes_runtime_type = BareRuntime
    can_disconnect = False

    def __init__(self, inner: Any, *, cwd: str, timeout: float, scope: ProviderScope | None) -> None:
        if not callable(getattr(inner, "execute", None)):
            raise BackendError(
                f"create_environment returned {type(inner).__name__}, which has no execute method.",
                hint="Report this to the backend's vendor.",
            )
        super().__init__(cwd=cwd, timeout=timeout, scope=scope)
        self.inner = inner
        self.max_file_bytes = getattr(inner, "max_file_bytes", self.max_file_bytes)
        self.open_port = getattr(inner, "open_port", None)
        self.cwd_is_required = False

    @cached_property
    def takes_stdin(self) -> bool:
        """Tried once, and only where `execute` names the parameter."""
        if not names_parameter(self.inner.execute, "stdin_data"):
            return False
        probe = random_tag()
        return probe.encode() in self.run("cat", STOP_SECONDS, probe.encode())[0]

    def run(self, command: str, timeout: float, stdin: bytes | None = None) -> tuple[bytes, int]:
        result = self.ask(command, timeout, **({"stdin_data": to_text(stdin)} if stdin else {}))
        return output_bytes(result.get("output") or ""), exit_code_of(result)

    def ask(self, command: str, timeout: float, **options: str) -> Mapping[str, Any]:
        seconds = math.ceil(timeout)  # some refuse a float
        answer = self.inner.execute(command, timeout=seconds, **options)
        result: Mapping[str, Any] = awaited(answer, seconds + LATE_SECONDS)
        exit_code_of(result)
        if result.get("environment_recreated"):
            self.notice("The sandbox was recreated, and its files may be lost.")
        return result

    def teardown(self) -> None:
        _clean_up(self.inner)


def _clean_up(environment: object) -> None:
    for name in _TEARDOWN_METHODS:
        if callable(method := getattr(environment, name, None)):
            awaited(method())
            return
