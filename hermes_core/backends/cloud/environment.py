"""A live shell in a cloud sandbox."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hermes_core.backends.cloud.account import Account
from hermes_core.backends.cloud.lease import Lease
from hermes_core.backends.cloud.request import SandboxRequest
from hermes_core.backends.cloud.stream import CloudStream
from hermes_sdk import BackendError, ConnectionLost, SandboxGone, Stream, StreamEnvironment


class CloudEnvironment(StreamEnvironment):
    def __init__(self, sign_in: Callable[[], Account], request: SandboxRequest, **options: Any) -> None:
        super().__init__(**options)
        self._sign_in = sign_in
        self._request = request
        self._streams: deque[CloudStream] = deque(maxlen=2)  # the shell's and the processes'
        self._cleaning_up = False
        self._attach()
        self.text_only = self._account.text_only
        self._lease = self._new_lease()

    def start(self, argv: list[str]) -> Stream:
        if not self._account.call(self._sandbox.running):
            self._lease.release()
            self._open()
            self._lease = self._new_lease()
            self.notice(f"{self._account.vendor} had stopped the sandbox. Files are kept, processes are not.")
        self._streams.append(
            CloudStream(self._account, self._account.call(lambda: self._sandbox.start(argv)))
        )
        return self._streams[-1]

    def diagnose(self, stderr: str) -> BackendError | None:
        vendor = self._account.vendor
        if not self._account.call(self._sandbox.running):
            return ConnectionLost(
                f"{vendor} stopped the sandbox.", hint="The next command resumes it, with its files."
            )
        if failure := next((stream.failure for stream in [*self._streams] if stream.failure), None):
            return ConnectionLost(
                f"The connection to the {vendor} sandbox was lost ({failure.__cause__ or failure.message}).",
                hint="The next command connects again.",
            )
        return None

    def cleanup(self) -> None:
        self._cleaning_up = True
        super().cleanup()

    def disconnect(self) -> None:
        try:
            super().disconnect()
        finally:
            self._lease.release()
            if not self._cleaning_up:
                self._sign_out()

    def teardown(self) -> None:
        if not self._signed_in:
            self._attach()
        with suppress(SandboxGone):
            self._account.call(self._sandbox.stop if self._request.persistent else self._sandbox.destroy)
        self._sign_out()

    def _attach(self) -> None:
        self._account = self._sign_in()
        self._signed_in = True
        try:
            self._open()
        except BaseException:
            self._sign_out()
            raise

    def _open(self) -> None:
        account = self._account
        try:
            # One that ends while we join it is replaced by the next attempt.
            self._sandbox = account.call(
                lambda: account.open(self._request, self.notice), retry=("rate", "outage", "gone")
            )
        except SandboxGone as error:
            raise BackendError(
                f"{account.vendor} could not provide a sandbox: {error.__cause__ or error.message}",
                hint="Check the project, the address of the API, and that the image has `sh`.",
            ) from error

    def _new_lease(self) -> Lease:
        return Lease(
            self._request.lease, lambda: self._account.call(self._sandbox.renew, retry=()), self.notice
        )

    def _sign_out(self) -> None:
        if self._signed_in:
            self._signed_in = False
            self._account.close()
