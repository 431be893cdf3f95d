"""A blocking call for asyncio."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


async def await_in_thread(call: Callable[[], T], cancel: threading.Event) -> T:
    """Each call has its own thread: the loop's small pool would make one slow command hold up others."""
    pool = ThreadPoolExecutor(1, "hermes-run")
    future = asyncio.get_running_loop().run_in_executor(pool, call)
    pool.shutdown(wait=False)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        cancel.set()
        await asyncio.gather(future, return_exceptions=True)
        raise
