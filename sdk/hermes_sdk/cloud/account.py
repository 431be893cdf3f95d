"""The two classes that speak to a vendor.

Their methods may be `async def`, except for `classify`, and may raise the client library's own errors.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from hermes_sdk._awaiting import OrAsync, awaited
from hermes_sdk._waiting import Task, Waiting
from hermes_sdk.cloud.request import SandboxRequest
from hermes_sdk.cloud.service import Failure, Service
from hermes_sdk.cloud.stream import RemoteProcess
from hermes_sdk.errors import SandboxGone, Unsupported
from hermes_sdk.provider import SandboxInfo
from hermes_sdk.shell.stream import Stream

CLOSE_SECONDS = 5


class CloudSandbox(ABC):
    """One sandbox at the vendor. Every method must be safe to repeat, since outages are retried."""

    id: str
    """What `Account.rejoin` needs to find it again."""

    @property
    def storage_id(self) -> str | None:
        """Stays the same for as long as the files do. A change gives a notice. None opts out."""
        return self.id

    @abstractmethod
    def start(self, argv: list[str]) -> RemoteProcess | Stream | OrAsync:
        """Starts a process that waits for input. A `RemoteProcess` is followed through cut connections.

        Args:
            argv: The program and its arguments.
        """

    @abstractmethod
    def running(self) -> bool | OrAsync:
        """False if it has stopped but can be resumed. Raises if it is gone."""

    def renew(self) -> str | OrAsync | None:
        """Restarts the lease. Returns a warning for the user when the vendor's own limit is near."""
        return None

    @abstractmethod
    def stop(self) -> OrAsync | None:
        """Ends the billing for compute, and keeps the files."""

    @abstractmethod
    def destroy(self) -> OrAsync | None:
        """Deletes the sandbox with its files."""


class Account(ABC):
    """A client of one vendor, with one profile's credentials. Its methods must be safe to repeat."""

    vendor: str
    """The name that starts each error message."""
    text_only = False
    """Set it where a process's output can only be text. Bytes then travel as base64."""
    works_at_exit = True
    """Set it to False, and supply `rejoin`, if the client library runs an event loop or a pool of its own.

    Python stops those before its exit handlers run, so a new process then ends the sandbox.
    """

    @cached_property
    def service(self) -> Service:
        """Retries and types requests by `classify`. The methods of this class are called through it."""
        return Service(self.vendor, self.classify)

    @abstractmethod
    def open(self, request: SandboxRequest, notice: Callable[[str], None]) -> CloudSandbox | OrAsync:
        """Finds, resumes or creates the sandbox. Another process may be doing the same.

        Args:
            request: Its name, labels, image and size.
            notice: Tells the caller something with the next result.
        """

    def rejoin(self, request: SandboxRequest, sandbox_id: str) -> CloudSandbox | OrAsync:
        """A sandbox that another process opened, as it is. Raises if it is gone.

        Args:
            request: What it was opened with.
            sandbox_id: Its `CloudSandbox.id`.
        """
        raise Unsupported(f"{type(self).__name__} sets `works_at_exit` to False, and has no `rejoin`.")

    @abstractmethod
    def sandboxes(self) -> list[SandboxInfo] | OrAsync:
        """The sandboxes that carry our labels, and no others."""

    @abstractmethod
    def remove(self, name: str) -> OrAsync | None:
        """Destroys a sandbox with all that it stores, if it carries our labels.

        Args:
            name: Its `SandboxRequest.name`.
        """

    @abstractmethod
    def close(self) -> OrAsync | None:
        """Frees the client's connections."""

    @abstractmethod
    def classify(self, error: Exception) -> Failure | None:
        """The kind of one of the client library's errors, and None for any other exception.

        Args:
            error: What a request raised.
        """


def end(account: Account, sandbox: CloudSandbox, request: SandboxRequest) -> None:
    with suppress(SandboxGone):
        account.service.call(sandbox.stop if request.persistent else sandbox.destroy, repeatable=True)


def sign_out(account: Account) -> None:
    """A client may wait for a stream that never ends, which is no reason for us to wait."""
    try:
        Task(lambda: awaited(account.close()), "sign-out").finished.wait(CLOSE_SECONDS)
    except RuntimeError:  # Python is exiting, and starts no more threads.
        with Waiting():
            awaited(account.close())
