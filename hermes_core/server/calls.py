"""Joins a blocking call to its request: the client's leaving ends it, and bodies pass at the slower pace."""

import asyncio
import json
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from hermes_core.server.errors import RequestRefused, problem_of
from hermes_core.server.hosted import Emit
from hermes_core.server.models import RunResult
from hermes_core.sessions.awaiting import await_in_thread, blocking
from hermes_sdk import Cancelled, HermesError
from hermes_sdk._waiting import Waiting, current_cancel

T = TypeVar("T")

STALL_SECONDS = 60
BINARY = "application/octet-stream"
_SLICE = 256 << 10
"""A client that takes less than this in STALL_SECONDS has stopped reading."""
_log = logging.getLogger("hermes")


async def while_connected(receive: Receive, work: Callable[[], T]) -> T:
    """Cancels the work when the client goes away."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        raise Cancelled("The client has left.")

    call, watcher = asyncio.create_task(await_in_thread(work)), asyncio.create_task(watch())
    try:
        await asyncio.wait([call, watcher], return_when=asyncio.FIRST_COMPLETED)
    finally:
        call.cancel()
        watcher.cancel()
        await asyncio.gather(call, watcher, return_exceptions=True)
    if call.cancelled():
        watcher.result()
    return call.result()


class Upload:
    """A request's body as a binary file. One that breaks off raises, and so never seems complete."""

    def __init__(self, receive: Receive) -> None:
        self._fill = blocking(self._receive_up_to, self)
        self._receive = receive
        self._unread = bytearray()
        self._more = True

    def read(self, size: int) -> bytes:
        self._fill(size)
        data, self._unread = self._unread[:size], self._unread[size:]
        return bytes(data)

    async def _receive_up_to(self, size: int) -> None:
        """Returns no data, which its task would keep until the garbage collector next runs."""
        while self._more and len(self._unread) < size:
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await self._receive()
            except TimeoutError:
                raise RequestRefused(408, "The client stopped sending.", hint="Send it again.") from None
            if message["type"] == "http.disconnect":
                raise Cancelled("The client has left.")
            self._unread += message.get("body", b"")
            self._more = message.get("more_body", False)


class _Streamed(Response):
    def __init__(self, status_code: int = 200) -> None:
        self.status_code = status_code
        self.background = None
        self.init_headers({"X-Accel-Buffering": "no"})
        self._unsent: deque[bytes] = deque()
        self._started = False

    def _add(self, data: bytes) -> None:
        self._unsent.extend(data[start : start + _SLICE] for start in range(0, len(data), _SLICE))

    async def _flush(self, send: Send, *, last: bool = False) -> None:
        """Raises `TimeoutError` if the client has stopped reading. Cancelling it loses nothing."""
        if not self._started:
            await send(
                {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
            )
            self._started = True
        while self._unsent:
            async with asyncio.timeout(STALL_SECONDS):
                await send({"type": "http.response.body", "body": self._unsent[0], "more_body": True})
            self._unsent.popleft()
        if last:
            async with asyncio.timeout(STALL_SECONDS):
                await send({"type": "http.response.body"})


class Download(_Streamed):
    """A failure gets its status while nothing was sent. After that, the connection ends short of the body."""

    media_type = BINARY

    def __init__(self, stream: Callable[[Callable[[bytes], None]], None], length: int | None) -> None:
        super().__init__()
        self._stream = stream
        if length is not None:
            self.headers["Content-Length"] = str(length)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        flush = blocking(self._flush, self)

        def write(piece: bytes) -> None:
            if self._unsent:  # the last piece stays here until the whole is known to be right
                flush(send)
            self._add(piece)

        try:
            await while_connected(receive, lambda: self._stream(write))
            if not self._started:
                self.headers["Content-Length"] = str(sum(map(len, self._unsent)))
            await self._flush(send, last=True)
        except (HermesError, TimeoutError) as error:
            if not self._started:
                raise
            _log.warning("A download was cut short. %s", str(error) or "The client stopped reading.")


class EventStream(_Streamed):
    """One JSON object a line: `approval` and `output` events, then one `result` or `error`."""

    media_type = "application/x-ndjson"

    def __init__(self, run: Callable[[Emit], RunResult], timeout: float, status_code: int = 200) -> None:
        super().__init__(status_code)
        self._run = run
        self._timeout = timeout

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        flush, over_at = blocking(self._flush, self), math.inf

        def emit(type: str, event: Mapping[str, Any]) -> None:
            # Waiting slows the command to the client's pace, so that output never piles up here. Once it is
            # cancelled or out of time, little more can come, and waiting would only hold up the next command.
            nonlocal over_at
            self._add_event(type, event)
            if type == "output":
                over_at = min(over_at, time.monotonic() + self._timeout)
            try:
                if time.monotonic() < over_at:
                    with Waiting(current_cancel(), over_at):
                        flush(send)
            except Cancelled:
                over_at = 0
            except TimeoutError:
                _log.warning("Cancelled a command whose client stopped reading.")
                raise Cancelled("The client stopped reading.") from None

        await self._flush(send)
        try:
            result = await while_connected(receive, lambda: self._run(emit))
            self._add_event("result", result.model_dump())
        except HermesError as error:
            self._add_event("error", problem_of(error).model_dump(exclude_none=True))
        with suppress(TimeoutError):
            await self._flush(send, last=True)

    def _add_event(self, type: str, event: Mapping[str, Any]) -> None:
        self._add(json.dumps({"type": type, **event}).encode() + b"\n")
