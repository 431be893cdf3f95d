"""Which call waits for which. A model that sends several at once means them in the order of sending."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_WRITES = {"write_file", "edit_file"}
_CHANGES = {"terminal", "job_start", *_WRITES}
_WAITS_FOR = {
    **{tool: {*_CHANGES, "read_file", "job_input", "job_kill"} for tool in _CHANGES},
    "read_file": _WRITES,
    # A command may be waiting for the very job that is typed into.
    "job_input": {*_WRITES, "job_input", "job_kill"},
    "job_output": {"job_input", "job_kill"},
    "job_screen": {"job_input", "job_kill"},
    "job_list": {"job_kill"},
}
_WAITS_BRIEFLY_FOR = {"read_file": "terminal", "job_input": "terminal", "job_list": "job_start"}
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


def overtaking() -> list[str]:
    """A notice, if the present call went ahead of an earlier one."""
    other = _overtaken.get()
    return [f"An earlier {other} call had not finished, so this may not show its effects."] if other else []
