"""The sandbox that the settings ask for."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hermes_sdk.errors import ConfigError

TASK_LABEL = "hermes-task"
"""The label that marks a sandbox as ours. Its value is the task id to list it under."""
SHAPE_LABEL = "hermes-shape"


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:20]


def sandbox_name(task_id: str) -> str:
    """A name that every vendor accepts, for any task id. Distinct ids get distinct names.

    It has up to 40 lower-case letters, digits and hyphens, and starts with `hermes-`.

    Args:
        task_id: The id. A name that this function gave is returned as it is.
    """
    return (
        task_id if re.fullmatch(r"hermes-[a-z0-9-]{0,32}[a-z0-9]", task_id) else f"hermes-{digest(task_id)}"
    )


@dataclass(frozen=True, kw_only=True)
class SandboxRequest:
    """The sandbox that the settings ask for. An empty image, or a size of 0, leaves the choice to the vendor.

    Attributes:
        task_id: What `create_environment` was given.
        name: The sandbox's name at the vendor.
        image: A reference to a container image.
        cpu: The number of cores.
        memory: In MiB.
        disk: In MiB.
        persistent: Whether its files outlive clean-up.
        lease: The seconds after which the vendor is to end it, unless it is renewed.
        offline: It must have no network but its loopback. See `Capability.NO_NETWORK`.
        snapshot: The service's id of the snapshot that it starts from, if any.
        former_shape: A `shape` that an earlier release of the backend recorded for the same settings.
    """

    task_id: str
    name: str
    image: str
    cpu: float
    memory: int
    disk: int
    persistent: bool
    lease: int
    offline: bool = False
    snapshot: str = ""
    former_shape: str = ""

    @classmethod
    def of(cls, task_id: str, image: str, config: Mapping[str, Any], lease: int) -> "SandboxRequest":
        """Reads the arguments of `create_environment`.

        Args:
            task_id: Its `task_id`.
            image: Its `image`.
            config: Its `container_config`.
            lease: The seconds for which the sandbox lives without a renewal.
        """
        return cls(
            task_id=task_id,
            name=sandbox_name(task_id),
            image=image,
            cpu=float(config.get("container_cpu") or 0),
            memory=int(config.get("container_memory") or 0),
            disk=int(config.get("container_disk") or 0),
            persistent=bool(config.get("container_persistent", True)),
            lease=lease,
        )

    @property
    def shape(self) -> str:
        """A digest of the image, the size, the persistence, the network and the snapshot."""
        extras = filter(None, (self.offline, self.snapshot))  # Without them, it stays as it was released.
        return digest(self.image, self.cpu, self.memory, self.disk, self.persistent, *extras)

    @property
    def labels(self) -> dict[str, str]:
        """Mark the sandbox as ours, and record what it was created with."""
        fits = re.fullmatch(r"[\w.-]{1,63}", self.task_id, re.ASCII)
        return {TASK_LABEL: self.task_id if fits else self.name, SHAPE_LABEL: self.shape}

    def require_match(self, labels: Mapping[str, str] | None) -> None:
        """Refuses an existing sandbox that would make a setting untrue.

        Args:
            labels: The labels that it has at the vendor.
        """
        if (labels or {}).get(SHAPE_LABEL) not in (self.shape, self.former_shape):
            raise self.mismatch()

    def mismatch(self) -> ConfigError:
        """The error for a sandbox of this name that was created with other settings."""
        return ConfigError(
            f"The sandbox {self.name} was created with another image, size, persistence or network "
            "than is set now.",
            hint="Restore the settings, or delete it and its files: "
            f"hermes sandboxes remove {self.labels[TASK_LABEL]}",
        )

    def still_online(self) -> ConfigError:
        """The error for a sandbox that must be offline, when the service does not confirm that it is."""
        return ConfigError(
            f"terminal.network needs {self.name} to be offline, and the service does not say that it is.",
            hint="Block all of its traffic in the vendor's dashboard, or delete it and its files: "
            f"hermes sandboxes remove {self.labels[TASK_LABEL]}",
        )
