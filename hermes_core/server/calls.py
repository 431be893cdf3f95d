"""Runs a blocking call for a request, and cancels it when the client goes away."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from anyio import to_thread
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from hermes_core.server.errors import problem_of
from hermes_core.server.hosted import Call
from hermes_core.server.models import RunResult
from hermes_sdk import HermesError

T = TypeVar("T")

STALL_SECONDS = 60


async def while_connected(receive: Receive, work: Callable[[Call], T], call: Call | None = None) -> T:
    call = call or Call()

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        call.cancel.set()

    watcher = asyncio.create_task(watch())
    try:
        return await to_thread.run_sync(work, call)
    finally:
        watcher.cancel()


class EventStream(Response):
    """One JSON object a line: `approval` and `output` events, then one `result` or `error`."""

    media_type = "application/x-ndjson"

    def __init__(self, run: Callable[[Call], RunResult], status_code: int = 200) -> None:
        self.status_code = status_code
        self.background = None
        self.init_headers({"X-Accel-Buffering": "no"})
        self._run = run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()

        async def write(type: str, event: Mapping[str, Any], *, last: bool = False) -> None:
            line = json.dumps({"type": type, **event}) + "\n"
            await send({"type": "http.response.body", "body": line.encode(), "more_body": not last})

        def emit(type: str, event: Mapping[str, Any]) -> None:
            # Waiting slows the command to the client's pace, so that output never piles up here.
            if call.cancel.is_set():
                return
            written = asyncio.run_coroutine_threadsafe(write(type, event), loop)
            try:
                written.result(STALL_SECONDS)
            except TimeoutError:
                written.cancel()
                call.cancel.set()
                logging.getLogger("hermes").warning("Cancelled a command whose client stopped reading.")

        call = Call(
            on_output=lambda text: emit("output", {"text": text}),
            on_question=lambda question: emit("approval", question.model_dump()),
        )
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        try:
            result = await while_connected(receive, self._run, call)
        except HermesError as error:
            await write("error", problem_of(error).model_dump(exclude_none=True), last=True)
        else:
            await write("result", result.model_dump(), last=True)
