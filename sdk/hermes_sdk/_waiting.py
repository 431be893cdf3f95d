"""The one way to run on a thread, and waits that end when their caller gives up."""

import contextvars
import fcntl
import math
import threading
import time
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from hermes_sdk.errors import Cancelled

T = TypeVar("T", covariant=True)

POLL_SECONDS = 0.05
"""How often a wait looks at the clock and the cancel flag."""
_MOST_LOOKS = 5000
"""Per second, if every thread were waiting."""


def poll_seconds() -> float:
    """For a wait that its event ends at once. Thousands of threads would leave no time for work otherwise."""
    return max(POLL_SECONDS, threading.active_count() / _MOST_LOOKS)


class Cancel(threading.Event):
    """Also counts as set when one of its causes is. Setting it leaves those alone."""

    def __init__(self, *causes: threading.Event | None) -> None:
        super().__init__()
        self._causes = [cause for cause in causes if cause is not None]

    def is_set(self) -> bool:
        return super().is_set() or (bool(self._causes) and any(cause.is_set() for cause in self._causes))


class _Patience(threading.local):
    """Not a context variable, which would outlive the call in any task that a callback starts."""

    cancel: threading.Event | None = None
    deadline = math.inf


_patience = _Patience()


class Waiting:
    """Within it, this thread's waits raise `Cancelled` once `cancel` is set or the deadline has passed.

    With no arguments it shields clean-up from the cancel that caused it.
    """

    def __init__(self, cancel: threading.Event | None = None, deadline: float = math.inf) -> None:
        self._limits = cancel, deadline

    def __enter__(self) -> None:
        self._outer = _patience.cancel, _patience.deadline
        _patience.cancel, _patience.deadline = self._limits

    def __exit__(self, *exception: object) -> None:
        _patience.cancel, _patience.deadline = self._outer


def current_cancel() -> threading.Event | None:
    return _patience.cancel


def cancel_of(event: threading.Event | None) -> Cancel:
    """For a new call, which also ends with the task or the call that it is made for."""
    return Cancel(event, _patience.cancel)


def current_deadline() -> float:
    return _patience.deadline


def raise_if_cancelled() -> None:
    if _patience.cancel is not None and _patience.cancel.is_set():
        raise Cancelled("The call was cancelled.")


def wait_for(happens_within: Callable[[float], object]) -> None:
    """Repeats a wait that takes a time limit and says whether it succeeded."""
    while not happens_within(poll_seconds()):
        raise_if_cancelled()
        if time.monotonic() > _patience.deadline:
            raise Cancelled("The sandbox was busy until the time was up.")


def pause(seconds: float) -> None:
    """Sleeps, but raises `Cancelled` as soon as the caller has given up.

    Use it between the polls of a long wait in `create_environment`.

    Args:
        seconds: How long to sleep.
    """
    end = time.monotonic() + seconds
    raise_if_cancelled()
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, POLL_SECONDS))
        raise_if_cancelled()


def lock_file(descriptor: int) -> None:
    """Takes an exclusive `flock`, and can be cancelled while another process has it."""
    seconds = 0.001
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pause(seconds := min(2 * seconds, POLL_SECONDS))


class _Acquirable(Protocol):
    def acquire(self, blocking: bool = ..., timeout: float = ...) -> bool: ...

    def release(self) -> None: ...


class Holding:
    """Holds a lock, and can be cancelled while it waits for it."""

    def __init__(self, lock: _Acquirable) -> None:
        self._lock = lock

    def __enter__(self) -> None:
        if not self._lock.acquire(False):
            wait_for(lambda seconds: self._lock.acquire(timeout=seconds))

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


class Task(Generic[T]):
    """A function on a thread of its own, with the caller's context variables.

    Its waits end with `cancel`. `then` runs on the same thread once the outcome can be had, which keeps the
    thread alive: `bwrap --die-with-parent` and its like die with the thread that started them.
    """

    def __init__(
        self,
        function: Callable[[], T],
        name: str,
        *,
        cancel: threading.Event | None = None,
        then: "Callable[[Task[T]], object] | None" = None,
    ) -> None:
        self.error: BaseException | None = None
        self.finished = threading.Event()
        context = contextvars.copy_context()
        arguments = (self._run, function, cancel, then)
        threading.Thread(target=context.run, args=arguments, name=f"hermes-{name}", daemon=True).start()

    def _run(
        self,
        function: Callable[[], T],
        cancel: threading.Event | None,
        then: "Callable[[Task[T]], object] | None",
    ) -> None:
        _patience.cancel = cancel
        try:
            self._value = function()
        except BaseException as error:
            self.error = error
        self.finished.set()
        if then:
            then(self)

    def result(self) -> T:
        """Waits for the function's value, or raises its error. Cancelling the wait leaves it running."""
        wait_for(self.finished.wait)
        if self.error:
            raise self.error
        return self._value
