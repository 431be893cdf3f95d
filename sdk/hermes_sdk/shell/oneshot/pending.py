"""A vendor's blocking call, on a thread, so that the caller can still cancel it or give up on it."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from hermes_sdk.errors import ConnectionLost
from hermes_sdk.shell.request import POLL_SECONDS

T = TypeVar("T")
_GRACE_SECONDS = 10


class PendingCall(Generic[T]):
    def __init__(self, function: Callable[[], T]) -> None:
        self.cancelled = False
        self._future: Future[T] = Future()
        context = contextvars.copy_context()
        threading.Thread(
            target=context.run, args=(self._call, function), name="hermes-call", daemon=True
        ).start()

    def _call(self, function: Callable[[], T]) -> None:
        try:
            self._future.set_result(function())
        except BaseException as error:
            self._future.set_exception(error)

    def wait(
        self, seconds: float, cancel: threading.Event | None, stop: Callable[[], object] | None
    ) -> T | None:
        """The call's result, or None when it was cancelled and `stop` did not end it."""
        deadline = time.monotonic() + seconds + _GRACE_SECONDS
        try:
            while not wait([self._future], POLL_SECONDS).done:
                if cancel is not None and cancel.is_set():
                    return self._stop(stop)
                if time.monotonic() > deadline:
                    raise ConnectionLost(
                        "The backend ignored the timeout, and the command may still be running.",
                        may_have_run=True,
                        hint="Report this to the backend's vendor.",
                    )
        except KeyboardInterrupt:
            self._stop(stop)
            raise
        return self._future.result()

    def _stop(self, stop: Callable[[], object] | None) -> T | None:
        self.cancelled = True
        if stop is None:
            return None
        PendingCall(stop)
        return self._future.result() if wait([self._future], _GRACE_SECONDS).done else None
