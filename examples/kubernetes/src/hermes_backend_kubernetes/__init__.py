"""A hermes-terminal backend that runs commands in a pod."""

from hermes_sdk import TerminalEnvironmentProvider, hookimpl

from .provider import KubernetesProvider

__all__ = ["KubernetesProvider", "hermes_terminal_providers"]


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [KubernetesProvider()]
