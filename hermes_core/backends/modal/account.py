"""The sandboxes of one Modal workspace."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import modal
from grpclib.exceptions import StreamTerminatedError
from modal import exception

from hermes_core.backends.modal.sandbox import MAX_SECONDS, STARTED_TAG, ModalSandbox, watchdog
from hermes_core.backends.modal.snapshots import Snapshot, SnapshotRecord
from hermes_sdk import BackendError, SandboxGone, SandboxInfo
from hermes_sdk.cloud import TASK_LABEL, Account, Failure, SandboxRequest

APP = "hermes-terminal"


class ModalAccount(Account):
    vendor = "Modal"
    works_at_exit = False

    def __init__(self, credentials: Mapping[str, str], records: Path) -> None:
        self._records = records
        with self.service.typed_errors():  # No retries, since the SDK tries for a minute.
            self._client = _sign_in(credentials)

    @cached_property
    def _app(self) -> modal.App:
        return modal.App.lookup(APP, create_if_missing=True, client=self._client)

    def open(self, request: SandboxRequest, notice: Callable[[str], None]) -> ModalSandbox:
        record = SnapshotRecord(self._records, request.name)
        # Read first, or a sandbox that another process is just starting would look like one that was lost.
        loss = _loss(record) if request.persistent else None
        if not (handle := self._find(request.name)):
            if loss:
                notice(loss)
            try:
                handle = self._restore(request, record, notice)
            except exception.AlreadyExistsError:  # Another process was quicker.
                handle = modal.Sandbox.from_name(APP, request.name, client=self._client)
        sandbox = self._joined(handle, request)
        if request.persistent:
            record.mark_in_use()
        if warning := sandbox.renew():
            notice(warning)
        return sandbox

    def rejoin(self, request: SandboxRequest, sandbox_id: str) -> ModalSandbox:
        handle = self._find(request.name)
        if not handle or handle.object_id != sandbox_id:
            raise SandboxGone("The Modal sandbox has ended.")
        return self._joined(handle, request)

    def _joined(self, handle: modal.Sandbox, request: SandboxRequest) -> ModalSandbox:
        tags = handle.get_tags()
        request.require_match(tags)
        record = SnapshotRecord(self._records, request.name)
        return ModalSandbox(handle, request, record, started=float(tags[STARTED_TAG]))

    def _find(self, name: str) -> modal.Sandbox | None:
        try:
            return modal.Sandbox.from_name(APP, name, client=self._client)
        except exception.NotFoundError:
            return None

    def _restore(
        self, request: SandboxRequest, record: SnapshotRecord, notice: Callable[[str], None]
    ) -> modal.Sandbox:
        """A new sandbox, with the files of the snapshot that was asked for, or else of its latest."""
        if request.snapshot:
            return self._fork(request)
        snapshot = record.latest() if request.persistent else None
        if snapshot is None:
            return self._create(request, _base_image(request.image))
        if snapshot.base_image != request.image:
            raise request.mismatch()
        try:
            return self._create(request, modal.Image.from_id(snapshot.image_id, client=self._client))
        except exception.NotFoundError:
            notice(f"Modal no longer has the snapshot of {_when(snapshot)}, so this sandbox starts empty.")
            return self._create(request, _base_image(request.image))

    def _fork(self, request: SandboxRequest) -> modal.Sandbox:
        try:
            return self._create(request, modal.Image.from_id(request.snapshot, client=self._client))
        except exception.NotFoundError as error:
            raise BackendError(
                f"Modal no longer has the snapshot's image {request.snapshot}.",
                hint="Check that the credentials are for the workspace that took it, or take a new snapshot.",
            ) from error

    def _create(self, request: SandboxRequest, image: modal.Image) -> modal.Sandbox:
        return modal.Sandbox.create(
            *watchdog(request.lease),
            app=self._app,
            client=self._client,
            name=request.name,
            tags=request.labels | {STARTED_TAG: str(int(time.time()))},
            image=image,
            timeout=MAX_SECONDS,
            block_network=request.offline,  # Modal lets nobody change this later.
            cpu=(request.cpu, request.cpu) if request.cpu else None,
            memory=(request.memory, request.memory) if request.memory else None,
        )

    def sandboxes(self) -> list[SandboxInfo]:
        found = {
            snapshot.task_id: SandboxInfo(snapshot.task_id, "stopped", f"snapshot of {_when(snapshot)}")
            for record in SnapshotRecord.all_in(self._records)
            if (snapshot := record.latest())
        }
        for handle in modal.Sandbox.list(app_id=self._app.app_id, client=self._client):
            if handle.returncode is None and (task_id := handle.get_tags().get(TASK_LABEL)):
                found[task_id] = SandboxInfo(task_id, "running", handle.object_id)
        return list(found.values())

    def remove(self, name: str) -> None:
        handle = self._find(name)
        if handle and TASK_LABEL in handle.get_tags():
            handle.terminate(wait=True)
        record = SnapshotRecord(self._records, name)
        for snapshot in reversed(record.read()):
            self.delete_image(snapshot.image_id)
        record.delete()

    def delete_image(self, image_id: str) -> None:
        with suppress(exception.NotFoundError):  # It has expired, or has been deleted.
            modal.Image.objects.delete(image_id, client=self._client)

    def close(self) -> None:
        self._client.close()

    def classify(self, error: Exception) -> Failure | None:
        if isinstance(error, exception.AuthError | exception.PermissionDeniedError):
            return "credentials"
        if isinstance(error, exception.ResourceExhaustedError):  # One status serves for both.
            return "rate" if "rate limit" in str(error).lower() else "quota"
        if isinstance(error, exception.NotFoundError | exception.SandboxTerminatedError):
            return "gone"
        outages = (exception.ServiceError, exception.InternalError, exception.ConnectionError)
        if isinstance(error, (*outages, exception.TimeoutError, StreamTerminatedError, ConnectionError)):
            return "outage"
        return "refused" if isinstance(error, exception.Error) else None


def _sign_in(credentials: Mapping[str, str]) -> modal.Client:
    if "token_id" in credentials:
        return modal.Client.from_credentials(credentials["token_id"], credentials["token_secret"])
    if "access_token" in credentials:
        return modal.Client.from_access_token(credentials["access_token"])
    return modal.Client.from_oauth_credentials(
        credentials["oauth_refresh_token"],
        oauth_client_id=credentials["oauth_client_id"],
        oauth_jwt_key=credentials["oauth_jwt_key"],
    )


def _base_image(reference: str) -> modal.Image:
    # The image's own entry point would be handed the watchdog as its arguments.
    return modal.Image.from_registry(reference).entrypoint([]) if reference else modal.Image.debian_slim()


def _loss(record: SnapshotRecord) -> str | None:
    """What the user must be told if the last sandbox is no longer running."""
    snapshot = record.latest()
    if snapshot and not snapshot.final:
        return f"The last sandbox ended without a final snapshot. Files are as of {_when(snapshot)}."
    if not snapshot and record.exists():
        return "The last sandbox ended before its first snapshot, so its files are lost."
    return None


def _when(snapshot: Snapshot) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(snapshot.taken))
