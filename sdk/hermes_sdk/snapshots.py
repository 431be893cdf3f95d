"""What a provider implements when it declares `Capability.SNAPSHOTS`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hermes_sdk._awaiting import OrAsync
from hermes_sdk.provider import Environment

__all__ = ["SnapshotInfo", "SnapshotProvider"]


@dataclass(frozen=True)
class SnapshotInfo:
    """A sandbox's saved files at the backend. The core stores this, and hands it back in any later process.

    Attributes:
        name: The name that `create_snapshot` was given.
        reference: The service's own id, where the name is not enough to find it. It holds no credential.
        left_out: Each place whose files are not in it, with the reason, such as `/data (a mount)`.
    """

    name: str
    reference: str = ""
    left_out: Sequence[str] = ()


class SnapshotProvider(Protocol):
    """Three more methods of a provider. Each may be async.

    They deal with files alone. The core keeps the shell's directory and exports, and checks the pins.
    """

    def create_snapshot(self, environment: Any, name: str) -> SnapshotInfo | OrAsync:
        """Saves the files of a running sandbox, which runs on. The snapshot outlives it.

        Args:
            environment: What `create_environment` or `create_from_snapshot` returned.
            name: New for each snapshot: at most 63 lower-case letters, digits and hyphens.
        """

    def create_from_snapshot(
        self,
        snapshot: SnapshotInfo,
        *,
        cwd: str,
        timeout: float,
        task_id: str,
        image: str | None = None,
        container_config: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Environment | OrAsync:
        """As `create_environment`, for a new, non-persistent sandbox with its own copy of the files.

        Raise a `BackendError` if the snapshot is gone. Never return an empty sandbox in its place.

        Args:
            snapshot: What `create_snapshot` returned.
            cwd: Where its shell starts.
            timeout: The seconds that a command gets when its call names none.
            task_id: The new sandbox's name.
            image: The image that the saved sandbox was first made from, or empty.
            container_config: The container settings in force now, which apply to the new sandbox.
            **kwargs: Must be accepted, for keywords that are added later.
        """

    def remove_snapshot(self, snapshot: SnapshotInfo) -> OrAsync | None:
        """Deletes the saved files. One that is already gone is no error.

        No open session uses it by then, but a snapshot of a sandbox that was made from it must go on working.

        Args:
            snapshot: What `create_snapshot` returned. If that call was cut short, it has only its name.
        """
