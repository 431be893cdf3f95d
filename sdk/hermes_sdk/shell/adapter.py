"""Makes whatever `create_environment` returned into a `ShellEnvironment`."""

from typing import Any

from hermes_sdk.scope import ProviderScope
from hermes_sdk.shell.base import ShellEnvironment


def adapt(
    environment: Any, *, cwd: str, timeout: float, scope: ProviderScope | None = None
) -> ShellEnvironment:
    if isinstance(environment, ShellEnvironment):
        if scope and environment._scope is None:
            environment.scope = scope
        return environment
    from hermes_sdk.shell.bare import BareEnvironment

    return BareEnvironment(environment, cwd=cwd, timeout=timeout, scope=scope)
