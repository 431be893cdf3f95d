"""The class that a backend implements."""

import copy
import enum
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

from hermes_sdk._awaiting import OrAsync, accept_async, awaited
from hermes_sdk.errors import BackendError, Unsupported
from hermes_sdk.scope import ProviderScope

if TYPE_CHECKING:
    # Lets a subclass override these members with a class attribute or with a property.
    _member = property
else:

    class _member:
        """A default that an instance attribute can replace, which a plain property forbids."""

        def __init__(self, getter):
            self.getter = getter
            self.__doc__ = getter.__doc__

        def __get__(self, instance, owner=None):
            return self if instance is None else self.getter(instance)


BUILTIN_BACKEND_NAMES = frozenset(
    {"local", "docker", "singularity", "modal", "managed_modal", "daytona", "vercel_sandbox", "ssh"}
)


class Capability(enum.Enum):
    """What a backend can do beyond running a shell. A provider declares it, and the kit checks it."""

    PARALLEL = "parallel"
    """A second `start`, `run` or `execute` reaches the same sandbox, while the first is still under way."""
    FILES = "files"
    """The environment moves files through the service's own API."""
    STDERR = "stderr"
    """A one-shot environment can keep a process's stdout and stderr apart."""
    SNAPSHOTS = "snapshots"
    """The provider can save a sandbox's files, and create sandboxes from them."""
    NO_NETWORK = "no_network"
    """When `scope.offline` is true, new sandboxes have no network but their loopback."""
    PORTS = "ports"
    """The environment can connect to a port inside its sandbox through the service's own API."""


class _CannotRemove(Unsupported, BackendError):
    """Callers of 0.1.0 catch the second."""


class Environment(Protocol):
    """A sandbox. A result has `output`, and `exit_code` or `returncode`."""

    def execute(self, command: str, timeout: float | None = None) -> Mapping[str, Any]:
        """Runs a command to its end.

        Args:
            command: Shell code.
            timeout: The seconds after which it is stopped.
        """

    def cleanup(self) -> object:
        """Stops or destroys the sandbox."""


@dataclass(frozen=True)
class SandboxInfo:
    """A sandbox that exists at the backend, under the `task_id` it was created with.

    Attributes:
        task_id: Exactly the name that `create_environment` was given, and not the service's own id.
        state: The backend's word for it, such as `running` or `stopped`.
        detail: Anything else that helps a user to recognise it.
    """

    task_id: str
    state: str = "running"
    detail: str = ""


class TerminalEnvironmentProvider(ABC):
    """Describes a backend with six flags, and creates its sandboxes.

    A method may be `async def`. It then runs on the SDK's event loop, where other coroutines await it.
    Called from anywhere else, it waits and returns its result.
    """

    _scope: ProviderScope | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        accept_async(cls, [name for name in vars(TerminalEnvironmentProvider) if name[0] != "_"])
        accept_async(cls, ["create_snapshot", "create_from_snapshot", "remove_snapshot"])

    @property
    @abstractmethod
    def name(self) -> str:
        """The value of `terminal.backend` that selects this backend."""

    @abstractmethod
    def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Environment | OrAsync:
        """Create the sandbox called `task_id`, or resume it.

        Args:
            cwd: Where its shell starts.
            timeout: The seconds that a command gets when its call names none.
            task_id: The sandbox's name. Sessions with the same one share a sandbox.
            image: The value of `terminal.<name>_image`, or empty.
            container_config: The container settings, such as `container_memory`. Empty unless `is_container`.
            **kwargs: Must be accepted, since agents pass keywords of their own.
        """

    @_member
    def capabilities(self) -> Set[Capability]:
        """What this backend can do beyond the default. Nothing is guessed."""
        return frozenset()

    # The six flags

    @_member
    def is_remote(self) -> bool:
        """Commands do not see the host's system, so prompts describe the backend instead."""
        return True

    @_member
    def is_container(self) -> bool:
        """The sandbox has a file system of its own, and takes `container_config`."""
        return True

    @_member
    def skip_container_guards(self) -> bool:
        """No command can harm the host, so dangerous commands need no approval."""
        return self.is_container

    @_member
    def cache_path_base(self) -> str | None:
        """The directory inside the sandbox that the host's cache is copied below, if any."""
        return None

    @_member
    def strip_env_keys(self) -> frozenset[str] | set[str]:
        """Credential variables, which no command on any backend may see."""
        return frozenset()

    @_member
    def session_isolated_when_nonpersistent(self) -> bool:
        """Clean-up destroys a non-persistent sandbox, so each session needs its own `task_id`."""
        return False

    # Description

    @_member
    def display_name(self) -> str:
        return self.name

    @_member
    def description(self) -> str:
        """One line for a picker."""
        return f"Runs commands on {self.display_name}."

    @_member
    def env_description(self) -> str:
        """Completes "Commands run in ..." for a model."""
        return f"a sandbox of {self.display_name}"

    @_member
    def default_cwd(self) -> str | None:
        """Where a sandbox starts: an absolute path, `~`, or `.` for its image's choice. None means /root."""
        return None

    @_member
    def mounted_directories(self) -> Mapping[str, str]:
        """Directories of the host that a sandbox has, each with its path there. A chosen `cwd` follows."""
        return {}

    @_member
    def supports_streams(self) -> bool:
        """Read by Hermes Agent only: environments offer `exec_prefix()`."""
        return False

    @_member
    def probe_at_prompt_build(self) -> bool:
        """Read by Hermes Agent only: it may start a sandbox to describe it."""
        return True

    # Settings and credentials

    @_member
    def scope(self) -> ProviderScope:
        """This profile's settings and credentials. Use it in place of `os.environ`."""
        return self._scope or ProviderScope()

    def bind(self, scope: ProviderScope) -> Self:
        """A shallow copy that sees `scope`, so that one process can serve several profiles.

        Args:
            scope: One profile's settings and credentials.
        """
        bound = copy.copy(self)
        bound._scope = scope
        return bound

    # Readiness and set-up

    def is_available(self) -> bool:
        """Whether what the backend needs is present. Must be quick and offline."""
        return True

    def check_requirements(self, config: Mapping[str, Any]) -> bool:
        """Hermes Agent's form of `is_available`.

        Args:
            config: The agent's terminal settings.
        """
        return self.is_available()

    def probe(self) -> tuple[str, str] | OrAsync:
        """`ready`, `needs_setup` or `unavailable`, and a detail. Must be quick and offline."""
        if awaited(self.is_available()):
            return "ready", ""
        return "needs_setup", f"{self.display_name} is not set up."

    def doctor_checks(self) -> list[tuple[bool, str, str]] | OrAsync:
        """Rows of (ok, label, detail). A failing row's detail gives the remedy."""
        status, detail = awaited(self.probe())
        return [(status == "ready", f"{self.display_name} is ready", detail)]

    def setup_instructions(self) -> list[str]:
        return []

    def get_setup_schema(self) -> dict[str, Any]:
        return {"name": self.display_name, "badge": "", "tag": "", "env_vars": []}

    def post_setup(self) -> OrAsync:  # noqa: B027
        """Called after `hermes setup` has selected this backend."""

    # Sandboxes that outlive a process

    def list_sandboxes(self) -> list[SandboxInfo] | OrAsync:
        """The sandboxes that this backend made, and no others."""
        return []

    def remove_sandbox(self, task_id: str) -> OrAsync:
        """Destroy a sandbox with all it stores. One that is already gone is no error.

        Args:
            task_id: The name that it was created with.
        """
        raise _CannotRemove(
            f"The {self.name} backend cannot remove sandboxes.",
            hint="Remove it with the vendor's own tools.",
        )


def declared_capabilities(provider: TerminalEnvironmentProvider) -> frozenset[Capability]:
    """A provider written before this member existed may use the name for something else."""
    declared: object = provider.capabilities
    members = declared if isinstance(declared, Set | list | tuple) else ()
    return frozenset(member for member in members if isinstance(member, Capability))
