"""Everything that a terminal backend imports. Running a command needs only the standard library."""

from typing import TYPE_CHECKING, Any

from hermes_sdk.errors import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    CommandRefused,
    ConfigError,
    ConnectionLost,
    FileError,
    HermesError,
    InputError,
    PluginError,
    QuotaError,
    RateLimited,
    SandboxGone,
)

if TYPE_CHECKING:
    from hermes_sdk._hookimpl import hookimpl
    from hermes_sdk.hookspecs import CommandEvent, CommandRequest, Review
    from hermes_sdk.provider import Environment, SandboxInfo, TerminalEnvironmentProvider
    from hermes_sdk.scope import ProviderScope
    from hermes_sdk.shell.base import ShellEnvironment
    from hermes_sdk.shell.oneshot_environment import OneShotEnvironment
    from hermes_sdk.shell.stream import Stream
    from hermes_sdk.shell.stream_environment import StreamEnvironment
    from hermes_sdk.traits import Traits

# Imported on first use, so that `hermes config get` does not load the shell engines.
_MODULES = {
    "CommandEvent": "hookspecs",
    "CommandRequest": "hookspecs",
    "Environment": "provider",
    "OneShotEnvironment": "shell.oneshot_environment",
    "ProviderScope": "scope",
    "Review": "hookspecs",
    "SandboxInfo": "provider",
    "ShellEnvironment": "shell.base",
    "Stream": "shell.stream",
    "StreamEnvironment": "shell.stream_environment",
    "TerminalEnvironmentProvider": "provider",
    "Traits": "traits",
    "hookimpl": "_hookimpl",
}

__all__ = [
    "AuthenticationError",
    "BackendError",
    "BackendUnavailable",
    "CommandEvent",
    "CommandRefused",
    "CommandRequest",
    "ConfigError",
    "ConnectionLost",
    "Environment",
    "FileError",
    "HermesError",
    "InputError",
    "OneShotEnvironment",
    "PluginError",
    "ProviderScope",
    "QuotaError",
    "RateLimited",
    "Review",
    "SandboxGone",
    "SandboxInfo",
    "ShellEnvironment",
    "Stream",
    "StreamEnvironment",
    "TerminalEnvironmentProvider",
    "Traits",
    "hookimpl",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)
