"""The sandboxes of one Daytona project."""

import hashlib
import math
from collections.abc import Callable, Mapping
from contextlib import suppress

from daytona import Daytona, DaytonaConfig
from daytona import v2 as sdk

from hermes_core.backends.daytona.sandbox import ENDED, DaytonaSandbox
from hermes_sdk import BackendError, SandboxInfo
from hermes_sdk.cloud import TASK_LABEL, Account, Failure, SandboxRequest, failure_of_status

PULL_SECONDS = 1800


class DaytonaAccount(Account):
    vendor = "Daytona"
    works_at_exit = False

    def __init__(self, credentials: Mapping[str, str]) -> None:
        self._root = Daytona(
            DaytonaConfig(
                api_key=credentials.get("api_key"),
                jwt_token=credentials.get("jwt_token"),
                project_id=credentials.get("project_id"),
                # The few waits poll. A socket for events would count against a limit per key.
                events=sdk.SandboxEventsConfig(enabled=False),
            )
        )

    def open(self, request: SandboxRequest, notice: Callable[[str], None]) -> DaytonaSandbox:
        found = self._find(request.name) or self._create(request)
        request.require_match(found.labels)
        sandbox = DaytonaSandbox(found, request)
        sandbox.wake()
        if request.offline:
            sandbox.require_offline()
        return sandbox

    def rejoin(self, request: SandboxRequest, sandbox_id: str) -> DaytonaSandbox:
        return DaytonaSandbox(self._root.v2.get(sandbox_id), request)

    def _find(self, name: str) -> sdk.Sandbox | None:
        for found in self._root.v2.find_by_name(name):
            with suppress(sdk.NotFoundError):  # Search lags behind deletion.
                found.refresh_data()
                if found.state not in ENDED and TASK_LABEL in (found.labels or {}):
                    return found
        return None

    def _create(self, request: SandboxRequest) -> sdk.Sandbox:
        """A named create returns the sandbox that exists already, which covers the lag of search."""
        image = self._register(request.image) if request.image else None
        try:
            created = self._root.v2.create(
                image,
                name=request.name,
                labels=request.labels,
                persistent=request.persistent,
                resources=sdk.Resources(
                    cpu=request.cpu or None,
                    cpu_max=math.ceil(request.cpu * 2) / 2 or None,
                    memory_mib=request.memory or None,
                    memory_max_mib=request.memory or None,
                    disk_mib=request.disk or None,
                    disk_max_mib=request.disk or None,
                ),
                lifecycle_policy={
                    "timeout_seconds": request.lease,
                    "on_timeout": "stop" if request.persistent else "delete",
                    "idle_expiry_seconds": sdk.DISABLED,  # A project's default would end a quiet session.
                },
                network_policy={"block_all": True} if request.offline else None,
                wait_seconds=0,
            )
        except sdk.ConflictError as error:
            if type(error) is sdk.ConflictError:
                raise request.mismatch() from error
            raise
        created.refresh_data()
        return created

    def _register(self, reference: str) -> str:
        """Daytona boots only images that it has imported."""
        images = self._root.v2.images
        name = "hermes-" + hashlib.sha256(ascii((reference,)).encode()).hexdigest()[:20]
        try:
            image = images.get(name, wait="ready", timeout=PULL_SECONDS)
            if image.status == "ready":
                return name
            images.delete(image.id)  # An earlier import failed, and holds the name.
        except sdk.NotFoundError:
            pass
        try:
            images.pull(reference, name=name, timeout=PULL_SECONDS)
        except sdk.ImageNameTakenError:  # Another process is importing it.
            images.get(name, wait="ready", timeout=PULL_SECONDS)
        except sdk.ImageBuildFailedError as error:
            raise BackendError(
                f"Daytona could not import the image {reference}: {error}",
                hint="Check terminal.daytona_image.",
            ) from error
        return name

    def sandboxes(self) -> list[SandboxInfo]:
        return [
            SandboxInfo(found.labels[TASK_LABEL], found.raw_state or "unknown", found.id)
            for found in self._root.v2.search_iter(name_prefix="hermes-")
            if found.labels and TASK_LABEL in found.labels and found.state not in ENDED
        ]

    def remove(self, name: str) -> None:
        if found := self._find(name):
            found.delete()

    def close(self) -> None:
        self._root.close()

    def classify(self, error: Exception) -> Failure | None:
        if not isinstance(error, sdk.DaytonaError):
            return None
        if isinstance(error, sdk.LimitExceededError):
            return "quota"
        if isinstance(error, sdk.ConnectionError | sdk.ClientTimeoutError):
            return "outage"
        if isinstance(error, sdk.ImageNotFoundError | sdk.FeatureNotEnabledError):
            return "refused"
        return failure_of_status(error.status_code or 0)
