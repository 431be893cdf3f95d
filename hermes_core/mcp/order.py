"""Which call waits for which. A model that sends several at once means them in the order of sending."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from hermes_core.sessions.awaiting import await_in_thread
from hermes_sdk.shell.request import STOP_SECONDS

P = ParamSpec("P")
T = TypeVar("T")

_ALL_BUT_JOB_READS = {"terminal", "job_start", "write_file", "read_file", "job_kill"}
_WAITS_FOR = {
    "terminal": _ALL_BUT_JOB_READS,
    "job_start": _ALL_BUT_JOB_READS,
    "write_file": _ALL_BUT_JOB_READS,
    "read_file": {"write_file"},
    "job_output": {"job_kill"},
    "job_list": {"job_kill"},
}
_WAITS_BRIEFLY_FOR = {"read_file": "terminal", "job_list": "job_start"}
_BRIEF_SECONDS = 2
"""From the earlier call's arrival. Enough to see a quick command's effect, and a slow one holds up little."""

_overtaken = ContextVar("overtaken", default="")


class Order:
    def __init__(self) -> None:
        self._open: dict[asyncio.Task[object], tuple[str, float]] = {}

    async def call(self, tool: str, work: Callable[[], Awaitable[T]]) -> T:
        """Takes its place before it first waits. Cancelled before its turn, `work` never begins."""
        task = asyncio.create_task(self._in_turn(tool, self._open.copy(), work))
        self._open[task] = tool, time.monotonic()
        task.add_done_callback(self._open.pop)
        try:
            # The SDK cancels again and again. The task hears it once, and keeps its place until it stops.
            return await asyncio.shield(task)
        finally:
            task.cancel()

    async def _in_turn(
        self,
        tool: str,
        earlier: dict[asyncio.Task[object], tuple[str, float]],
        work: Callable[[], Awaitable[T]],
    ) -> T:
        for task, (other, arrival) in earlier.items():
            if other in _WAITS_FOR.get(tool, ()):
                await asyncio.wait([task])
            elif other == _WAITS_BRIEFLY_FOR.get(tool):
                await asyncio.wait([task], timeout=arrival + _BRIEF_SECONDS - time.monotonic())
        for task, (other, _) in earlier.items():
            if other == _WAITS_BRIEFLY_FOR.get(tool) and not task.done():
                _overtaken.set(other)
        return await work()


def on_a_thread(tool: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    """The SDK's own threads are few, and cannot be cancelled."""

    @functools.wraps(tool)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        # No callback of ours blocks, and the next call must not begin before this one has stopped.
        return await await_in_thread(lambda: tool(*args, **kwargs), patience=STOP_SECONDS)

    return call


def overtaking() -> list[str]:
    """A notice, if the present call went ahead of an earlier one."""
    other = _overtaken.get()
    return [f"An earlier {other} call had not finished, so this may not show its effects."] if other else []
