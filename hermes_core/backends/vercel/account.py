"""The sandboxes of one Vercel project."""

from collections.abc import Callable, Mapping

import httpx2
from vercel.sandbox import sync as sdk

from hermes_core.backends.vercel.sandbox import VercelSandbox
from hermes_sdk import SandboxInfo
from hermes_sdk.cloud import TASK_LABEL, Account, Failure, SandboxRequest, failure_of_status

STREAM_CLOSED = "sandbox_stream_closed"
"""Vercel's API has lost its own connection to the sandbox, which may still run."""


class VercelAccount(Account):
    vendor = "Vercel"
    text_only = True

    def __init__(self, credentials: Callable[[], Mapping[str, str]], base_url: str | None) -> None:
        def current() -> sdk.SandboxCredentials:
            found = credentials()
            return sdk.SandboxCredentials(
                token=found["VERCEL_TOKEN"],
                team_id=found["VERCEL_TEAM_ID"],
                project_id=found["VERCEL_PROJECT_ID"],
            )

        options = sdk.SandboxServiceOptions(base_url=base_url, credentials_factory=current)
        self._client = sdk.SyncSandboxClient.create(options=options)

    def open(self, request: SandboxRequest, notice: Callable[[str], None]) -> VercelSandbox:
        found = self._find(request.name) or self._create(request)
        request.require_match(found.tags)
        try:
            session = found.session()
        except sdk.SandboxApiError as error:
            if error.code != "snapshot_not_found":
                raise
            notice("Vercel no longer has the files of the stopped sandbox, so this is a new one.")
            found.destroy(delete_orphan_snapshots=True)
            found = self._create(request)
            session = found.session()
        policy = session.network_policy or found.network_policy  # It can be changed in Vercel.
        if request.offline and not (policy and policy.mode == "deny-all"):
            raise request.still_online()
        sandbox = VercelSandbox(self.service, found, session, request)
        if warning := sandbox.renew():
            notice(warning)
        return sandbox

    def _find(self, name: str) -> sdk.SyncSandbox | None:
        try:
            return self._client.get_sandbox(name=name)
        except sdk.SandboxApiError as error:
            if error.status_code == 404:
                return None
            raise

    def _create(self, request: SandboxRequest) -> sdk.SyncSandbox:
        size = sdk.SandboxResources(vcpus=int(request.cpu), memory=request.memory)
        try:
            return self._client.create_sandbox(
                name=request.name,
                image=request.image or None,
                resources=size if request.cpu else None,
                persistent=request.persistent,
                snapshot_retention=sdk.SnapshotRetention(count=1) if request.persistent else None,
                execution_time_limit=request.lease,
                tags=request.labels,
                network_policy=sdk.NetworkPolicy.deny_all() if request.offline else None,
            )
        except sdk.SandboxApiError as error:
            if error.status_code in (400, 409) and (found := self._find(request.name)):
                return found  # Another process was quicker.
            if error.status_code == 404:  # It is the image or the project that is missing.
                raise sdk.SandboxError(str(error)) from error
            raise

    def sandboxes(self) -> list[SandboxInfo]:
        return [
            SandboxInfo(found.tags[TASK_LABEL], str(found.status), found.image or "")
            for found in self._client.query_sandboxes(query=sdk.SandboxQueryByName(name_prefix="hermes-"))
            if found.tags and TASK_LABEL in found.tags
        ]

    def remove(self, name: str) -> None:
        found = self._find(name)
        if found and TASK_LABEL in (found.tags or {}):
            found.destroy(delete_orphan_snapshots=True)

    def close(self) -> None:
        self._client.close()

    def classify(self, error: Exception) -> Failure | None:
        if isinstance(error, sdk.SandboxApiError | sdk.SandboxStreamError) and error.code == STREAM_CLOSED:
            return "outage"
        if isinstance(error, sdk.SandboxApiError):
            return failure_of_status(error.status_code)
        if isinstance(error, httpx2.HTTPError | sdk.SandboxResponseError | BrokenPipeError):
            return "outage"
        return "refused" if isinstance(error, sdk.SandboxError | httpx2.InvalidURL) else None
