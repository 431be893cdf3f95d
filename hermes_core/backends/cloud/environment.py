"""A live shell in a cloud sandbox."""

from collections.abc import Callable
from contextlib import closing, suppress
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
        self._process: CloudStream | None = None
        self._lease: Lease | None = None
        self._attach()

    def start(self, argv: list[str]) -> Stream:
        if self._process and self._lease and not self._account.call(self._sandbox.running):
            self._detach()
            self.notice(f"{self._account.vendor} had stopped the sandbox. Files are kept, processes are not.")
        if not self._lease:
            self._attach()
        self._process = CloudStream(self._account, self._account.call(lambda: self._sandbox.start(argv)))
        return self._process

    def diagnose(self, stderr: str) -> BackendError | None:
        vendor = self._account.vendor
        try:
            if not self._account.call(self._sandbox.running):
                return ConnectionLost(
                    f"{vendor} stopped the sandbox.", hint="The next command resumes it, with its files."
                )
        except BackendError as error:
            return error
        failure = self._process.failure if self._process else None
        if failure is None:
            return None
        return ConnectionLost(
            f"The connection to the {vendor} sandbox was lost: {failure.__cause__ or failure.message}",
            hint="The next command reconnects.",
        )

    def disconnect(self) -> None:
        super().disconnect()
        self._detach()

    def teardown(self) -> None:
        if self._lease:
            self._lease.release()
            self._lease = None
        else:
            self._open()
        with closing(self._account), suppress(SandboxGone):
            self._account.call(self._sandbox.stop if self._request.persistent else self._sandbox.destroy)

    def _open(self) -> None:
        account = self._sign_in()
        try:
            self._sandbox = account.call(lambda: account.open(self._request, self.notice))
        except BaseException:
            account.close()
            raise
        self._account = account
        self.text_only = account.text_only

    def _attach(self) -> None:
        self._open()
        account, sandbox = self._account, self._sandbox
        self._lease = Lease(self._request.lease, lambda: account.call(sandbox.renew, retry=()), self.notice)

    def _detach(self) -> None:
        if self._lease:
            self._lease.release()
            self._lease = None
            self._account.close()
