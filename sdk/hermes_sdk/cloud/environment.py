"""A live shell in a cloud sandbox."""

import atexit
import os
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import pause
from hermes_sdk.cloud.account import Account, CloudSandbox, end, sign_out
from hermes_sdk.cloud.exiting import Standby, python_is_exiting
from hermes_sdk.cloud.kept import KeptSandboxes
from hermes_sdk.cloud.lease import Lease, patience_for
from hermes_sdk.cloud.request import SandboxRequest
from hermes_sdk.cloud.stream import ReconnectingStream, RemoteProcess, let_readers_finish
from hermes_sdk.environment import StreamEnvironment
from hermes_sdk.errors import BackendError, ConnectionLost, SandboxGone
from hermes_sdk.shell.stream import Stream

T = TypeVar("T")

OPEN_PAUSES = (0, 0.5, 1.0, 2.0)


class CloudEnvironment(StreamEnvironment):
    """What a `CloudProvider` creates. It holds the sandbox's lease, resumes it, and ends it at clean-up.

    To add a capability, subclass it and name the subclass in `CloudProvider.environment_class`.

    Args:
        sign_in: Makes a new account.
        end_at_exit: Ends the sandbox with this id from another process.
        request: The sandbox to open.
        backend: The provider's name, under which its persistent sandboxes are recorded.
        **options: For `StreamEnvironment`.
    """

    account: Account
    sandbox: CloudSandbox
    """Replaced when a sandbox that had stopped is resumed."""

    def __init__(
        self,
        sign_in: Callable[[], Account],
        end_at_exit: Callable[[str], None],
        request: SandboxRequest,
        backend: str,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._hermes_sign_in = sign_in
        self._hermes_end_at_exit = end_at_exit
        self._hermes_request = request
        self._hermes_backend = backend
        self._hermes_pid = os.getpid()
        self._hermes_streams: deque[ReconnectingStream] = deque(maxlen=2)  # the shell's and the processes'
        self._hermes_cleaning_up = False
        self._hermes_attach()
        self.text_only = self.account.text_only
        self._hermes_lease = self._hermes_new_lease()
        self._hermes_standby = None if self.account.works_at_exit else Standby(self._hermes_leave)
        if self._hermes_standby:  # The vendor's SDK has been imported, so this runs before its own handlers.
            atexit.register(self.disconnect)

    def start(self, argv: list[str]) -> Stream:
        if not self._hermes_call(self.sandbox.running):
            self._hermes_lease.release()
            try:
                self._hermes_open()
            finally:  # It may have resumed in spite of an error, and the next start would not know.
                self._hermes_lease = self._hermes_new_lease()
            self.notice(f"{self.account.vendor} had stopped the sandbox. Files are kept, processes are not.")
        # Safe to repeat: a shell that has been sent nothing runs nothing.
        process = self._hermes_call(lambda: self.sandbox.start(argv))
        if not isinstance(process, RemoteProcess):
            return process
        stream = ReconnectingStream(self.account.service, process, self.sandbox.running)
        self._hermes_streams.append(stream)
        return stream

    def diagnose(self, stderr: str) -> BackendError | None:
        vendor = self.account.vendor
        if not self._hermes_call(self.sandbox.running):
            return ConnectionLost(
                f"{vendor} stopped the sandbox.", hint="The next command resumes it, with its files."
            )
        if failure := next((stream.failure for stream in [*self._hermes_streams] if stream.failure), None):
            return ConnectionLost(
                f"The connection to the {vendor} sandbox was lost ({failure.__cause__ or failure.message}).",
                hint="The next command connects again.",
            )
        return None

    def cleanup(self) -> None:
        self._hermes_cleaning_up = True
        super().cleanup()

    def disconnect(self) -> None:
        if os.getpid() != self._hermes_pid:
            return
        if self._hermes_standby and python_is_exiting():
            self._hermes_standby.run()
            return
        if self._hermes_standby:
            atexit.unregister(self.disconnect)
            self._hermes_standby.dismiss()
        self._hermes_leave()

    def teardown(self) -> None:
        if self._hermes_standby and python_is_exiting():
            self._hermes_end_at_exit(self.sandbox.id)
            return
        if not self._hermes_signed_in:
            self._hermes_attach()
        try:
            end(self.account, self.sandbox, self._hermes_request)
        finally:
            self._hermes_sign_out()

    def _hermes_call(self, request: Callable[[], T]) -> T:
        return self.account.service.call(request, repeatable=True)

    def _hermes_leave(self) -> None:
        try:
            super().disconnect()
        finally:
            self._hermes_lease.release()
            if not self._hermes_cleaning_up or (self._hermes_standby and python_is_exiting()):
                self._hermes_sign_out()

    def _hermes_attach(self) -> None:
        self.account = self._hermes_sign_in()
        self._hermes_signed_in = True
        try:
            self._hermes_open()
        except BaseException:
            self._hermes_sign_out()
            raise

    def _hermes_open(self) -> None:
        request = self._hermes_request
        self.sandbox = _open(self.account, request, self.notice)
        if request.persistent and (storage_id := self.sandbox.storage_id):
            self._hermes_remember(request.name, storage_id)

    def _hermes_remember(self, name: str, storage_id: str) -> None:
        try:
            replaced = KeptSandboxes(self.scope.state_dir(self._hermes_backend)).replaced(name, storage_id)
        except OSError as error:
            self.notice(f"The sandbox cannot be recorded ({error}), so its loss would go unnoticed.")
            return
        if replaced:
            self.notice(
                f"The {self.account.vendor} sandbox that was used last time has been deleted, or belongs to "
                "another account. This is another one, without those files."
            )

    def _hermes_new_lease(self) -> Lease:
        def renew() -> str | None:
            with self.account.service.typed_errors():
                return awaited(self.sandbox.renew(), patience_for(self._hermes_request.lease))

        return Lease(self._hermes_request.lease, renew, self.notice)

    def _hermes_sign_out(self) -> None:
        if self._hermes_signed_in:
            self._hermes_signed_in = False
            if not self.account.works_at_exit:  # Such an SDK reads on an event loop of its own.
                let_readers_finish([*self._hermes_streams])
            sign_out(self.account)


def _open(account: Account, request: SandboxRequest, notice: Callable[[str], None]) -> CloudSandbox:
    """One that ends while we join it is replaced by the next attempt."""
    for seconds in OPEN_PAUSES:
        if seconds:  # A clean-up signs in again through here, also after a cancel.
            pause(seconds)
        try:
            return account.service.call(lambda: account.open(request, notice), repeatable=True)
        except SandboxGone as error:
            gone = error
    raise BackendError(
        f"{account.vendor} could not provide a sandbox: {gone.__cause__ or gone.message}",
        hint="Check the project, the address of the API, and that the image has `sh`.",
    ) from gone
