"""One Modal sandbox.

Modal cannot extend a timeout, and its idle timeout never fires while a shell is open, not even the shell of
a process that crashed. So the sandbox's main process keeps the lease: it exits when renewals stop coming.
"""

import math
import time
from collections.abc import Iterator

import modal
from modal.stream_type import StreamType

from hermes_core.backends.modal.snapshots import KEPT_SECONDS, Snapshot, SnapshotRecord
from hermes_sdk import SandboxGone
from hermes_sdk.cloud import TASK_LABEL, CloudSandbox, RemoteProcess, SandboxRequest

MAX_SECONDS = 24 * 3600
SNAPSHOT_SECONDS = 300
STARTED_TAG = "hermes-started"

_MARK = "/dev/shm/.hermes-lease"
_WATCHDOG = """
left=$2
while [ "$left" -gt 0 ]; do
  sleep "$3"
  if rm "$1" 2>/dev/null; then left=$2; else left=$((left - $3)); fi
done
"""


def watchdog(lease: int) -> list[str]:
    return ["sh", "-c", _WATCHDOG, "hermes-watchdog", _MARK, str(lease), str(math.ceil(lease / 20))]


class ModalSandbox(CloudSandbox):
    def __init__(
        self, handle: modal.Sandbox, request: SandboxRequest, record: SnapshotRecord, *, started: float
    ) -> None:
        self.id = handle.object_id
        self._handle = handle
        self._request = request
        self._record = record
        self._ends = started + MAX_SECONDS
        self._saved = time.monotonic()

    @property
    def storage_id(self) -> None:
        """The files move from sandbox to sandbox, and the record of snapshots tells of a loss."""

    def start(self, argv: list[str]) -> RemoteProcess:
        process = self._handle.exec(*argv, text=False, stderr=StreamType.DEVNULL)
        pending = False

        def follow() -> Iterator[bytes]:
            yield from process.stdout  # The SDK keeps the position.

        def send(data: bytes) -> None:
            nonlocal pending
            if not pending:  # When this call is a retry, the SDK still holds the data.
                process.stdin.write(data)
            pending = True
            process.stdin.drain()
            pending = False

        def close_stdin() -> None:
            if not pending:  # Otherwise this would deliver a command that was given up.
                process.stdin.write_eof()
                process.stdin.drain()

        return RemoteProcess(follow, send, close_stdin)

    def running(self) -> bool:
        if self._handle.poll() is not None:
            raise SandboxGone("The Modal sandbox has ended.")
        return True

    def renew(self) -> str | None:
        self.running()
        quiet = StreamType.DEVNULL
        if self._handle.exec("sh", "-c", f": >{_MARK}", stdout=quiet, stderr=quiet).wait():
            return f"The sandbox could not be kept alive, and may soon end: {_MARK} cannot be written."
        # Snapshots along the way bound what a crash, or the limit of 24 hours, can lose.
        if self._request.persistent and time.monotonic() - self._saved > self._request.lease:
            self._snapshot(final=False)
        left = self._ends - time.time()
        if left > 2 * self._request.lease:
            return None
        fate = (
            "Files return from the latest snapshot" if self._request.persistent else "Its files will be lost"
        )
        return (
            f"Modal will end this sandbox in about {math.ceil(left / 60)} min, at its limit of 24 hours. "
            f"{fate}, and running processes end."
        )

    def stop(self) -> None:
        self.running()
        self._snapshot(final=True)  # If this fails the sandbox stays, and with it the files, for one lease.
        self.destroy()

    def destroy(self) -> None:
        self._handle.terminate(wait=True)

    def save(self) -> str:
        """An image of the files that stays until it is deleted, apart from those that persistence takes."""
        self.running()
        return self._handle.snapshot_filesystem(SNAPSHOT_SECONDS, ttl=None).object_id

    def _snapshot(self, *, final: bool) -> None:
        image = self._handle.snapshot_filesystem(SNAPSHOT_SECONDS, ttl=KEPT_SECONDS)
        self._saved = time.monotonic()
        self._record.add(
            Snapshot(
                image_id=image.object_id,
                taken=time.time(),
                task_id=self._request.labels[TASK_LABEL],
                base_image=self._request.image,
                final=final,
            )
        )
