"""Everything that a terminal backend imports. Running a command needs only the standard library."""

from typing import TYPE_CHECKING, Any

from hermes_sdk.errors import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    Cancelled,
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
    Unsupported,
)

if TYPE_CHECKING:
    from hermes_sdk._awaiting import awaited
    from hermes_sdk._hookimpl import hookimpl
    from hermes_sdk.capabilities import NativeFiles, SeparateStderr
    from hermes_sdk.environment import OneShotEnvironment, ShellEnvironment, StreamEnvironment
    from hermes_sdk.hookspecs import CommandEvent, CommandRequest, Review
    from hermes_sdk.provider import Capability, Environment, SandboxInfo, TerminalEnvironmentProvider
    from hermes_sdk.results import ExecResult, Result
    from hermes_sdk.scope import ProviderScope
    from hermes_sdk.shell.state import ShellState
    from hermes_sdk.shell.stream import Stream
    from hermes_sdk.snapshots import SnapshotInfo, SnapshotProvider
    from hermes_sdk.traits import Traits

# Imported on first use, so that `hermes config get` does not load the shell engines.
_MODULES = {
    "Capability": "provider",
    "CommandEvent": "hookspecs",
    "CommandRequest": "hookspecs",
    "Environment": "provider",
    "ExecResult": "results",
    "NativeFiles": "capabilities",
    "OneShotEnvironment": "environment",
    "ProviderScope": "scope",
    "Result": "results",
    "Review": "hookspecs",
    "SandboxInfo": "provider",
    "SeparateStderr": "capabilities",
    "ShellEnvironment": "environment",
    "ShellState": "shell.state",
    "SnapshotInfo": "snapshots",
    "SnapshotProvider": "snapshots",
    "Stream": "shell.stream",
    "StreamEnvironment": "environment",
    "TerminalEnvironmentProvider": "provider",
    "Traits": "traits",
    "awaited": "_awaiting",
    "hookimpl": "_hookimpl",
}

__all__ = [
    "AuthenticationError",
    "BackendError",
    "BackendUnavailable",
    "Cancelled",
    "Capability",
    "CommandEvent",
    "CommandRefused",
    "CommandRequest",
    "ConfigError",
    "ConnectionLost",
    "Environment",
    "ExecResult",
    "FileError",
    "HermesError",
    "InputError",
    "NativeFiles",
    "OneShotEnvironment",
    "PluginError",
    "ProviderScope",
    "QuotaError",
    "RateLimited",
    "Result",
    "Review",
    "SandboxGone",
    "SandboxInfo",
    "SeparateStderr",
    "ShellEnvironment",
    "ShellState",
    "SnapshotInfo",
    "SnapshotProvider",
    "Stream",
    "StreamEnvironment",
    "TerminalEnvironmentProvider",
    "Traits",
    "Unsupported",
    "awaited",
    "hookimpl",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)
