"""The one bridge to asyncio: a loop awaits a blocking call, and that call waits for coroutines."""

import asyncio
import concurrent.futures
import contextvars
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from hermes_sdk._waiting import Cancel, Task, wait_for

T = TypeVar("T")
_callback = contextvars.ContextVar[object]("callback")


async def await_in_thread(call: Callable[[], T], *, patience: float = 3) -> T:
    """Each call has its own thread: the loop's small pool would make one slow command hold up others.

    A cancelled task waits `patience` seconds for its call to stop, which a callback that blocks never does.
    """
    loop, finished, cancel = asyncio.get_running_loop(), asyncio.Event(), Cancel()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(finished.set)

    task = Task(call, "await", cancel=cancel, then=wake)
    try:
        await finished.wait()
    except asyncio.CancelledError:
        cancel.set()
        loop.call_later(patience, finished.set)
        while not finished.is_set():
            with suppress(asyncio.CancelledError):  # anyio cancels again at every step
                await finished.wait()
        raise
    return task.result()


def blocking(callback: Any, owner: object) -> Any:
    """Makes an async function into one that a call's thread can wait for. Anything else stays as it is."""
    if not (callable(callback) and any(map(inspect.iscoroutinefunction, (callback, callback.__call__)))):
        return callback
    loop = asyncio.get_running_loop()

    async def attend(*arguments: Any) -> Any:
        _callback.set((owner, id(asyncio.current_task())))  # the task itself would make a cycle
        return await callback(*arguments)

    def call(*arguments: Any) -> Any:
        future = asyncio.run_coroutine_threadsafe(attend(*arguments), loop)
        try:
            wait_for(lambda seconds: concurrent.futures.wait([future], seconds).done)
            return future.result()
        finally:
            future.cancel()

    return call


def is_callback_of(owner: object) -> bool:
    """Whether a call of `owner` is waiting for this very task."""
    return _callback.get(None) == (owner, id(asyncio.current_task()))
