"""A live shell in a cloud sandbox."""

import atexit
import os
from collections import deque
from collections.abc import Callable
from typing import Any

from hermes_core.backends.cloud.account import Account
from hermes_core.backends.cloud.exiting import Standby, python_is_exiting
from hermes_core.backends.cloud.lease import Lease
from hermes_core.backends.cloud.request import SandboxRequest
from hermes_core.backends.cloud.stream import CloudStream
from hermes_sdk import BackendError, ConnectionLost, SandboxGone, Stream, StreamEnvironment


class CloudEnvironment(StreamEnvironment):
    def __init__(
        self,
        sign_in: Callable[[], Account],
        end_at_exit: Callable[[str], None],
        request: SandboxRequest,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._sign_in = sign_in
        self._end_at_exit = end_at_exit
        self._request = request
        self._pid = os.getpid()
        self._streams: deque[CloudStream] = deque(maxlen=2)  # the shell's and the processes'
        self._cleaning_up = False
        self._attach()
        self.text_only = self._account.text_only
        self._lease = self._new_lease()
        self._standby = None if self._account.works_at_exit else Standby(self._leave)
        if self._standby:  # The SDK has been imported, so this runs before its own handlers.
            atexit.register(self.disconnect)

    def start(self, argv: list[str]) -> Stream:
        if not self._account.call(self._sandbox.running):
            self._lease.release()
            self._open()
            self._lease = self._new_lease()
            self.notice(f"{self._account.vendor} had stopped the sandbox. Files are kept, processes are not.")
        process = self._account.call(lambda: self._sandbox.start(argv))
        self._streams.append(CloudStream(self._account, self._sandbox, process))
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
        if os.getpid() != self._pid:
            return
        if self._standby and python_is_exiting():
            self._standby.run()
            return
        if self._standby:
            atexit.unregister(self.disconnect)
            self._standby.dismiss()
        self._leave()

    def teardown(self) -> None:
        if self._standby and python_is_exiting():
            self._end_at_exit(self._sandbox.id)
            return
        if not self._signed_in:
            self._attach()
        try:
            self._account.end(self._sandbox, self._request)
        finally:
            self._sign_out()

    def _leave(self) -> None:
        try:
            super().disconnect()
        finally:
            self._lease.release()
            if not self._cleaning_up or (self._standby and python_is_exiting()):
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
            self._account.sign_out()
