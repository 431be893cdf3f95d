"""The one door for requests to a service: it retries what is safe, and raises typed errors."""

import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, TypeVar

from hermes_sdk._awaiting import awaited, refuse_on_the_loop
from hermes_sdk._waiting import Task, Waiting, current_cancel, pause
from hermes_sdk.errors import (
    AuthenticationError,
    BackendError,
    BackendUnavailable,
    HermesError,
    QuotaError,
    RateLimited,
    SandboxGone,
)

T = TypeVar("T")

PAUSES = (0.5, 1.0, 2.0)
LONGEST_PAUSE = 10
"""A service that asks for more seconds than this gets no further attempt."""

Failure = Literal["credentials", "quota", "rate", "outage", "gone", "refused"]
"""The ways in which a request fails. After `outage` alone, it is unknown whether the service acted."""

_ERRORS: dict[Failure, tuple[type[BackendError], str, str]] = {
    "credentials": (AuthenticationError, "rejected the credentials", "Enter new ones with `hermes setup`."),
    "quota": (
        QuotaError,
        "has no room for this sandbox in the account",
        "Free some with `hermes sandboxes prune`, ask for a smaller one, or raise the account's limit.",
    ),
    "rate": (RateLimited, "asks for fewer requests", "Wait a minute and try again."),
    "outage": (BackendUnavailable, "is not answering", "Check the network and the vendor's status page."),
    "gone": (SandboxGone, "no longer has the sandbox", "The next command starts a new one."),
    "refused": (BackendError, "refused the request", "Check the project, the image and the sizes."),
}


class ServiceFailure(Exception):
    """Raise it inside a request that can tell by itself what went wrong, as from an HTTP status.

    Args:
        failure: The kind.
        said: The service's own words, for the user. They must hold no credential.
        retry_after: How long the service wants to be left alone: seconds, or its `Retry-After` header.
    """

    def __init__(self, failure: Failure, said: str, *, retry_after: float | str | None = None) -> None:
        super().__init__(said)
        self.failure, self.retry_after = failure, retry_after


def failure_of_status(status: int) -> Failure:
    """What an HTTP error status usually means.

    Args:
        status: The status. 404 counts as `gone`, so handle it first where it is not about the sandbox.
    """
    if status >= 500 or status == 408:
        return "outage"
    known: dict[int, Failure] = {
        401: "credentials",
        402: "quota",
        403: "credentials",
        404: "gone",
        410: "gone",
        429: "rate",
    }
    return known.get(status, "refused")


class Service:
    """Makes requests to one vendor. It holds no connection, so threads and profiles can share it.

    Args:
        name: The vendor's name, which starts each error message.
        classify: Gives the kind of one of the client library's errors, and None for any other exception.
    """

    def __init__(self, name: str, classify: Callable[[Exception], Failure | None] = lambda _: None) -> None:
        self.name = name
        self._classify = classify

    def call(self, request: Callable[[], Awaitable[T]] | Callable[[], T], *, repeatable: bool = False) -> T:
        """Makes a blocking request, up to four times in 3.5 s. A cancel ends the pauses.

        A `Retry-After` of up to 10 s lengthens a pause, and a longer one ends the attempts. It is taken from
        a `ServiceFailure`, or from the `headers` of the error or of its `response`.

        Args:
            request: Makes one attempt. It runs on a thread that has no running event loop. If it
                returns an awaitable, that runs on the SDK's loop.
            repeatable: Whether it does no harm if the service carries it out twice. It is then retried after
                an outage. Otherwise only a rate limit is retried, since the service has not acted.
        """
        pauses = iter(PAUSES)
        while True:
            try:
                return outside_the_loop(request)
            except Exception as cause:
                seconds = self._pause_after(cause, pauses, repeatable)
            pause(seconds)

    async def acall(self, request: Callable[[], Awaitable[T]], *, repeatable: bool = False) -> T:
        """`call` for use in a coroutine.

        Args:
            request: Makes one attempt, such as `lambda: client.get(url)`.
            repeatable: As for `call`.
        """
        import asyncio

        pauses = iter(PAUSES)
        while True:
            try:
                return await request()
            except Exception as cause:
                seconds = self._pause_after(cause, pauses, repeatable)
            await asyncio.sleep(seconds)

    @contextmanager
    def typed_errors(self) -> Iterator[None]:
        """Raises the block's failures as typed errors, and retries nothing. The block may await."""
        try:
            yield
        except Exception as cause:
            if failure := self.failure_of(cause):
                raise self._typed(failure, cause) from cause
            raise

    def failure_of(self, error: Exception) -> Failure | None:
        """The kind of an error. None for a bug, and for an error that is typed already: both pass unchanged.

        Args:
            error: What a request raised.
        """
        if isinstance(error, ServiceFailure):
            return error.failure
        return None if isinstance(error, HermesError) else self._classify(error)

    def _pause_after(self, cause: Exception, pauses: Iterator[float], repeatable: bool) -> float:
        """Raises unless there is to be another attempt."""
        failure = self.failure_of(cause)
        if failure is None:
            raise cause
        passing = failure == "rate" or (failure == "outage" and repeatable)
        asked = _seconds_asked(cause)
        if not passing or asked > LONGEST_PAUSE or (seconds := next(pauses, None)) is None:
            raise self._typed(failure, cause, unsure=failure == "outage" and not repeatable) from cause
        return max(seconds, asked)

    def _typed(self, failure: Failure, cause: Exception, *, unsure: bool = False) -> BackendError:
        kind, what, hint = _ERRORS[failure]
        if failure == "rate" and (asked := _seconds_asked(cause)) > LONGEST_PAUSE:
            hint = f"Try again in {asked:.0f} seconds."
        said = str(cause).strip() or type(cause).__name__
        doubt = " The request may have been carried out, and was not repeated." if unsure else ""
        return kind(f"{self.name} {what}: {said.rstrip('.')}.{doubt}", hint=hint)


def _seconds_asked(error: Exception) -> float:
    """What `Retry-After` says, as a number or as a date. Where it is absent or unreadable, 0."""
    from email.utils import parsedate_to_datetime  # slow, and only a failure needs it

    value = error.retry_after if isinstance(error, ServiceFailure) else None
    for holder in (error, getattr(error, "response", None)):
        with suppress(AttributeError, TypeError):
            headers = getattr(holder, "headers", {})
            value = value or headers.get("Retry-After") or headers.get("retry-after")
    with suppress(TypeError, ValueError):
        return max(0.0, float(value or 0))
    with suppress(OverflowError, ValueError):
        return max(0.0, parsedate_to_datetime(str(value)).timestamp() - time.time())
    return 0.0


def outside_the_loop(request: Callable[[], Awaitable[T]] | Callable[[], T]) -> T:
    """Vendors' SDKs refuse, or warn of, a blocking call on a thread whose event loop is running."""
    # Without the import, which is slow: where nobody has made it, no loop runs.
    running_loop = getattr(sys.modules.get("asyncio"), "_get_running_loop", lambda: None)
    if running_loop() is None:
        return awaited(request())
    refuse_on_the_loop()
    task: Task[T] = Task(lambda: awaited(request()), "request", cancel=current_cancel())
    with Waiting():  # As on this thread, a request that is under way is not left behind.
        return task.result()
