"""One Daytona sandbox."""

import base64
from collections.abc import Iterator

from daytona import v2 as sdk

from hermes_sdk import BackendError, SandboxGone
from hermes_sdk.cloud import TASK_LABEL, CloudSandbox, RemoteProcess, SandboxRequest
from hermes_sdk.host import pause

ENDED = ("destroying", "destroyed")
BOOT_SECONDS = 300
POLICY_SECONDS = 60


def _blocks_all(rules: sdk.NetworkPolicy | None) -> bool:
    return bool(
        rules and rules.block_all and not (rules.allow_cidrs or rules.allow_domains or rules.outbound_proxy)
    )


class DaytonaSandbox(CloudSandbox):
    def __init__(self, handle: sdk.Sandbox, request: SandboxRequest) -> None:
        self.id = handle.id
        self._handle = handle
        self._request = request

    def wake(self) -> None:
        handle = self._handle
        if handle.state == "error":
            raise BackendError(
                f"Daytona reports that the sandbox has failed: {handle.error or 'no reason given'}",
                hint=f"Delete it and its files: hermes sandboxes remove {self._request.labels[TASK_LABEL]}",
            )
        if handle.state in ("stopping", "pausing"):
            handle.wait(until=("stopped", "paused"), timeout=BOOT_SECONDS)
        if handle.state == "stopped":
            handle.start(timeout=BOOT_SECONDS)
        elif handle.state == "paused":
            handle.resume(timeout=BOOT_SECONDS)
        elif handle.state != "started":
            handle.wait(timeout=BOOT_SECONDS)
        self.renew()

    def require_offline(self) -> None:
        """The policy can be changed in Daytona, and takes a moment to apply."""
        for _ in range(POLICY_SECONDS):
            policy = self._handle.get_network_policy()
            if policy.error or not _blocks_all(policy.desired):
                break
            if _blocks_all(policy.applied):
                return
            pause(1)
        raise self._request.still_online()

    def start(self, argv: list[str]) -> RemoteProcess:
        process = self._handle.process.start(argv=argv, stdin="open")
        cursor = None

        def follow() -> Iterator[bytes]:
            nonlocal cursor
            for event in process.stream_logs(cursor=cursor, encoding="base64"):
                cursor = event.cursor
                if event.type == "warning":
                    raise BackendError(f"Daytona discarded output before it was read: {event.message}")
                if event.type == "log" and event.frame.channel == "stdout":
                    yield base64.b64decode(event.frame.data)

        return RemoteProcess(follow, process.write_stdin, process.close_stdin)

    def running(self) -> bool:
        self._handle.refresh_data()
        if self._handle.state in ENDED:
            raise SandboxGone("Daytona has deleted the sandbox.")
        return self._handle.state == "started"

    def renew(self) -> None:
        self._handle.update_lifecycle_policy(timeout_seconds=self._request.lease)

    def stop(self) -> None:
        if self.running():
            self._handle.stop(timeout=BOOT_SECONDS)

    def destroy(self) -> None:
        self._handle.delete()
