"""The one event loop, on which a vendor's coroutines run. Only `awaited` imports it, on first use."""

import asyncio
import atexit
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any, TypeVar

from hermes_sdk._waiting import POLL_SECONDS, Task, current_cancel
from hermes_sdk.errors import BackendError, Cancelled

T = TypeVar("T")

UNWIND_SECONDS = 10.0
"""How long a cancelled coroutine gets to clean up before its caller goes on without it."""


class _Threads(Executor):
    """The standard pool refuses work at exit, which is when a teardown has a host name to look up."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        try:
            Task(work, "worker")
        except RuntimeError:  # Python 3.12 starts no thread at exit
            work()
        return future


class _EventLoop(asyncio.SelectorEventLoop):
    def run_in_executor(self, executor: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return super().run_in_executor(executor or _Threads(), *args, **kwargs)


class _Call:
    """One awaitable as a task. It is `finished` only when the task has unwound."""

    def __init__(self, awaitable: Awaitable[Any]) -> None:
        self.awaitable = awaitable
        self.cancel = current_cancel()
        self.finished = threading.Event()

    def begin(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            self.task: asyncio.Future[Any] = asyncio.ensure_future(self.awaitable, loop=loop)
        except ValueError as error:  # it belongs to another loop
            self.task = asyncio.Future()
            self.task.set_exception(error)
        self.task.add_done_callback(lambda _: self.finished.set())

    def is_given_up(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()


class _Loop:
    def __init__(self) -> None:
        self._loop = _EventLoop()
        self._calls: set[_Call] = set()
        self.thread: int | None = None
        try:
            Task(self._serve, "loop")
            self._has_thread = True
        except RuntimeError:  # Python 3.12 starts no thread at exit
            self._has_thread = False

    def run(self, awaitable: Awaitable[T], timeout: float) -> T:
        call, deadline = _Call(awaitable), time.monotonic() + timeout
        self._calls.add(call)
        try:
            self._loop.call_soon_threadsafe(call.begin, self._loop)
            try:
                while not (call.is_given_up() or time.monotonic() > deadline or self._ends(call)):
                    pass
            finally:
                stopped = self._stop(call)
        finally:
            self._calls.discard(call)
        # One that finished in spite of the cancel may have made a sandbox, which its caller must get.
        if call.finished.is_set() and not call.task.cancelled():
            value: T = call.task.result()
            return value
        if call.is_given_up():
            raise Cancelled("The call was cancelled.")
        if stopped:
            raise TimeoutError(f"It did not finish within {timeout:g} s.")
        raise BackendError("The backend cancelled its own call.", hint="Report this to the backend's vendor.")

    def let_cancelled_calls_unwind(self) -> None:
        deadline = time.monotonic() + UNWIND_SECONDS
        for call in self._calls.copy():
            if call.is_given_up():
                call.finished.wait(max(deadline - time.monotonic(), 0))

    def _ends(self, call: _Call) -> bool:
        if self._has_thread:
            return call.finished.wait(POLL_SECONDS)
        self.thread = threading.get_ident()
        try:
            self._loop.run_until_complete(asyncio.sleep(POLL_SECONDS))
        finally:
            self.thread = None
        return call.finished.is_set()

    def _stop(self, call: _Call) -> bool:
        """Cancels the task if it is still running, and says whether it was."""
        if call.finished.is_set():
            return False
        # One turn later, so that a task which has only just been made still enters its `try`.
        self._loop.call_soon_threadsafe(self._loop.call_soon, lambda: call.task.cancel())
        deadline = time.monotonic() + UNWIND_SECONDS
        while not self._ends(call) and time.monotonic() < deadline:
            pass
        return True

    def _serve(self) -> None:
        self.thread = threading.get_ident()
        asyncio.set_event_loop(self._loop)
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # asyncio lets these out of any one task
                self._loop.run_forever()


_loops: dict[int, _Loop] = {}
"""By process. A forked child keeps its parent's, since closing that would deafen the parent's."""
_starting: dict[int, threading.Lock] = {}


def the_loop() -> _Loop:
    """It is never stopped, so that it outlasts every clean-up at exit."""
    pid = os.getpid()
    with _starting.setdefault(pid, threading.Lock()):
        if pid not in _loops:
            _loops[pid] = _Loop()
        return _loops[pid]


def is_loop_thread() -> bool:
    loop = _loops.get(os.getpid())
    return loop is not None and loop.thread == threading.get_ident()


@atexit.register
def _at_exit() -> None:
    if loop := _loops.get(os.getpid()):
        loop.let_cancelled_calls_unwind()
