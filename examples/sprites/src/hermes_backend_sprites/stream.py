"""One exec WebSocket as a byte stream. Its coroutines run on the event loop of `hermes_sdk`."""

import asyncio
import io
import logging
from contextlib import suppress

from sprites.exceptions import NetworkError, SpriteError
from sprites.exec import Cmd
from sprites.websocket import WSCommand

CHUNK = 256 * 1024

log = logging.getLogger(__name__)


class SpriteStream(WSCommand):
    """The SDK's own relay suits short commands only.

    It keeps all output in memory, and waits for stdin on a thread of a small shared pool, which a few live
    shells would use up.
    """

    def __init__(self, command: Cmd) -> None:
        command.stdin = io.BytesIO()  # Without one, the SDK closes the command's stdin at once.
        super().__init__(command)
        self._output: asyncio.Queue[bytes] = asyncio.Queue(4)

    async def start(self) -> None:
        try:
            await super().start()
        except SpriteError:
            raise
        except Exception as error:
            raise NetworkError(str(error)) from error
        self._receiving = asyncio.create_task(self._receive())

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), CHUNK):
            await self._write_stdin(data[start : start + CHUNK])

    async def read(self) -> bytes:
        if self._receiving.done() and self._output.empty():
            return b""
        return await self._output.get()

    async def close(self) -> None:
        with suppress(Exception):  # The connection has ended already, or is stuck.
            await asyncio.wait_for(self._send_stdin_eof(), 5)
        self._receiving.cancel()
        with suppress(asyncio.QueueFull):
            self._output.put_nowait(b"")  # Wakes a reader.
        await super().close()

    async def _receive(self) -> None:
        try:
            await self.wait()
        except NetworkError as error:  # The reader sees the end of the stream, and asks for the reason.
            log.debug("The connection to the Sprite ended: %s", error)
        await self._output.put(b"")

    async def _copy_stdin(self) -> None:
        """`write` sends the input."""

    async def _handle_message(self, message: str | bytes) -> None:
        await super()._handle_message(message)
        output = self.get_stdout()
        self._stdout_buffer.clear()
        self._stderr_buffer.clear()
        if output:
            await self._output.put(output)
