"""The methods that an environment has for a capability. Each may be `async def`."""

from collections.abc import Collection
from typing import Protocol

from hermes_sdk._awaiting import OrAsync
from hermes_sdk.environment import OneShotEnvironment
from hermes_sdk.errors import BackendError
from hermes_sdk.provider import Capability
from hermes_sdk.runtime.calls import names_parameter


class NativeFiles(Protocol):
    """For `Capability.FILES`: bytes travel through the service's file API, and not through commands.

    The SDK still finds the path, checks permissions, verifies the bytes and replaces the file atomically.
    """

    def write_file(self, path: str, data: bytes) -> OrAsync:
        """Creates or replaces a file, which the commands' user must be able to read.

        Args:
            path: An absolute path in a directory that exists.
            data: At most the environment's `max_file_bytes`.
        """

    def read_file(self, path: str) -> bytes | OrAsync:
        """All of a file's bytes. One that does not exist raises `FileNotFoundError`.

        Args:
            path: The absolute path of a regular file.
        """


class SeparateStderr(Protocol):
    """For `Capability.STDERR`: a process's output arrives as it is, and not piece by piece as base64."""

    def run_apart(self, command: str, timeout: float) -> tuple[bytes, bytes, int] | OrAsync:
        """As `run`, but returns the exact bytes of stdout and of stderr, and the exit code.

        It has the parameter `stdin` if `run` has.

        Args:
            command: The line.
            timeout: The seconds after which the service may give up.
        """


_METHODS = {Capability.FILES: ("read_file", "write_file"), Capability.STDERR: ("run_apart",)}


def require_methods(environment: object, capabilities: Collection[Capability], backend: str) -> None:
    """Refuses what `create_environment` returned, if it lacks what its provider declares."""
    for capability, methods in _METHODS.items():
        if capability in capabilities and (lack := _lack(environment, capability, methods)):
            subject = f"The {backend} backend" if backend else "The provider"
            raise BackendError(
                f"{subject} declares {capability}, but {type(environment).__name__} {lack}.",
                hint="Its vendor must mend that, or take the capability out of `capabilities`.",
            )


def _lack(environment: object, capability: Capability, methods: tuple[str, ...]) -> str:
    if missing := [name for name in methods if not callable(getattr(environment, name, None))]:
        return f"has no method {' or '.join(missing)}"
    size = getattr(environment, "max_file_bytes", 1)
    if capability is Capability.FILES and not (isinstance(size, int) and size > 0):
        return f"has {size!r} as max_file_bytes, which must be a whole number above 0"
    if capability is Capability.STDERR:
        if not isinstance(environment, OneShotEnvironment):
            return "is no OneShotEnvironment"
        if environment.takes_stdin and not names_parameter(getattr(environment, methods[0]), "stdin"):
            return "takes `stdin` in run and not in run_apart"
    return ""
