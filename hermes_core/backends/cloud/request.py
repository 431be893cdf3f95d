"""The sandbox that the settings ask for."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hermes_sdk import ConfigError

TASK_LABEL = "hermes-task"
SHAPE_LABEL = "hermes-shape"


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:20]


def sandbox_name(task_id: str) -> str:
    """A name that every vendor accepts, for any task id. Distinct ids get distinct names."""
    return (
        task_id if re.fullmatch(r"hermes-[a-z0-9-]{0,32}[a-z0-9]", task_id) else f"hermes-{digest(task_id)}"
    )


@dataclass(frozen=True, kw_only=True)
class SandboxRequest:
    """An empty image, or a size of 0, leaves the choice to the vendor. Memory and disk are in MiB."""

    task_id: str
    image: str
    cpu: float
    memory: int
    disk: int
    persistent: bool
    lease: int
    """The seconds after which the vendor ends the sandbox, unless it is renewed."""
    former_shape: str = ""
    """What an earlier release recorded for the same settings."""

    @classmethod
    def of(cls, task_id: str, image: str, config: Mapping[str, Any], lease: int) -> "SandboxRequest":
        return cls(
            task_id=task_id,
            image=image,
            cpu=float(config.get("container_cpu") or 0),
            memory=int(config.get("container_memory") or 0),
            disk=int(config.get("container_disk") or 0),
            persistent=bool(config.get("container_persistent", True)),
            lease=lease,
        )

    @property
    def name(self) -> str:
        return sandbox_name(self.task_id)

    @property
    def shape(self) -> str:
        return digest(self.image, self.cpu, self.memory, self.disk, self.persistent)

    @property
    def labels(self) -> dict[str, str]:
        """Mark the sandbox as ours, and record what it was created with."""
        fits = re.fullmatch(r"[\w.-]{1,63}", self.task_id, re.ASCII)
        return {TASK_LABEL: self.task_id if fits else self.name, SHAPE_LABEL: self.shape}

    def require_match(self, labels: Mapping[str, str] | None) -> None:
        """Refuses an existing sandbox that would make a setting untrue."""
        if (labels or {}).get(SHAPE_LABEL) not in (self.shape, self.former_shape):
            raise self.mismatch()

    def mismatch(self) -> ConfigError:
        return ConfigError(
            f"The sandbox {self.name} was created with another image, size or persistence than is set now.",
            hint="Restore the settings, or delete it and its files: "
            f"hermes sandboxes remove {self.labels[TASK_LABEL]}",
        )
