"""The two classes that speak to a vendor, and the one door through which requests are retried."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from hermes_core.backends.cloud.request import SandboxRequest
from hermes_sdk import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    QuotaError,
    RateLimited,
    SandboxGone,
    SandboxInfo,
)
from hermes_sdk._waiting import Task, Waiting, current_cancel
from hermes_sdk.host import pause

T = TypeVar("T")

PAUSES = (0.5, 1.0, 2.0)
CLOSE_SECONDS = 5

Failure = Literal["credentials", "quota", "rate", "outage", "gone", "refused"]


@dataclass(frozen=True)
class Process:
    """A process in a sandbox. All three members may raise the vendor's own errors."""

    follow: Callable[[], Iterator[bytes]]
    """The output. After a failure, the next call goes on where the last one stopped."""
    send: Callable[[bytes], object]
    close_stdin: Callable[[], object]


class Sandbox(ABC):
    """Every method is safe to repeat."""

    id: str

    @abstractmethod
    def start(self, argv: list[str]) -> Process:
        """Starts a process that waits for input."""

    @abstractmethod
    def running(self) -> bool:
        """False if it has stopped but can be resumed. Raises if it is gone."""

    @abstractmethod
    def renew(self) -> str | None:
        """Restarts the lease. Returns a warning when the vendor's own limit is near."""

    @abstractmethod
    def stop(self) -> None:
        """Ends the billing for compute, and keeps the files."""

    @abstractmethod
    def destroy(self) -> None: ...


class Account(ABC):
    """A client of one vendor, with one profile's credentials."""

    vendor: str
    text_only = False
    works_at_exit = False
    """Whether the SDK can make requests while Python exits. If not, the account needs `rejoin`."""

    @abstractmethod
    def open(self, request: SandboxRequest, notice: Callable[[str], None]) -> Sandbox:
        """Finds, resumes or creates the sandbox. Safe to repeat, and safe beside another process."""

    def rejoin(self, request: SandboxRequest, sandbox_id: str) -> Sandbox:
        """A sandbox that another process opened, as it is. Raises if it is gone."""
        raise NotImplementedError

    @abstractmethod
    def sandboxes(self) -> list[SandboxInfo]: ...

    @abstractmethod
    def remove(self, name: str) -> None:
        """Destroys the sandbox of that name, if it is ours."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def classify(self, error: Exception) -> Failure | None:
        """The kind of one of the SDK's errors, and None for any other exception."""

    def end(self, sandbox: Sandbox, request: SandboxRequest) -> None:
        with suppress(SandboxGone):
            self.call(sandbox.stop if request.persistent else sandbox.destroy)

    def sign_out(self) -> None:
        """An SDK may wait for a stream that never ends, which is no reason for us to wait."""
        try:
            Task(self.close, "sign-out").finished.wait(CLOSE_SECONDS)
        except RuntimeError:  # Python is exiting, and starts no more threads.
            self.close()

    def call(self, request: Callable[[], T], *, retry: tuple[Failure, ...] = ("rate", "outage")) -> T:
        """Makes a request, again after each failure in `retry`, and raises only typed errors."""
        pauses = list(PAUSES)
        while True:
            try:
                return outside_the_loop(request)
            except Exception as cause:
                failure = "gone" if isinstance(cause, SandboxGone) else self.classify(cause)
                if failure is None or (isinstance(cause, SandboxGone) and failure not in retry):
                    raise
                if failure not in retry or not pauses:
                    raise typed(failure, self.vendor, cause) from cause
            pause(pauses.pop(0))


def outside_the_loop(request: Callable[[], T]) -> T:
    """The SDKs refuse, or warn of, a blocking call on a thread whose event loop is running."""
    if asyncio._get_running_loop() is None:
        return request()
    task = Task(request, "request", cancel=current_cancel())
    with Waiting():  # As on this thread, a request that is under way is not left behind.
        return task.result()


def failure_of_status(status: int) -> Failure:
    if status >= 500 or status == 408:
        return "outage"
    known: dict[int, Failure] = {
        401: "credentials",
        402: "quota",
        403: "credentials",
        404: "gone",
        429: "rate",
    }
    return known.get(status, "refused")


def typed(failure: Failure, vendor: str, error: Exception) -> BackendError:
    said = str(error) or type(error).__name__
    kind, cause, hint = {
        "credentials": (
            AuthenticationError,
            "rejected the credentials",
            "Enter new ones with `hermes setup`.",
        ),
        "quota": (
            QuotaError,
            "has no room for this sandbox in the account",
            "Free some with `hermes sandboxes prune`, ask for a smaller one, or raise the account's limit.",
        ),
        "rate": (RateLimited, "asks for fewer requests", "Wait a minute and try again."),
        "outage": (BackendUnavailable, "is not answering", "Check the network and the vendor's status page."),
        "gone": (SandboxGone, "no longer has the sandbox", "The next command starts a new one."),
        "refused": (BackendError, "refused the request", "Check the project, the image and the sizes."),
    }[failure]
    return kind(f"{vendor} {cause}: {said.rstrip('.')}.", hint=hint)
