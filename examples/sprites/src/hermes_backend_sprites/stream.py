"""One exec WebSocket as a blocking byte stream."""

import asyncio
import logging
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress

from sprites.exceptions import NetworkError, SpriteError
from sprites.exec import Cmd
from sprites.websocket import WSCommand

CHUNK = 256 * 1024

log = logging.getLogger(__name__)


class _Relay(WSCommand):
    """Connects the command to a socket.

    The SDK's own relay suits short commands only. It keeps all output in memory, and waits for stdin on a
    thread of a small shared pool, which a few live shells would use up.
    """

    def __init__(self, command: Cmd, peer: socket.socket) -> None:
        super().__init__(command)
        self._peer = peer

    async def _copy_stdin(self) -> None:
        try:
            while data := await asyncio.get_running_loop().sock_recv(self._peer, CHUNK):
                await self._write_stdin(data)
            await self._send_stdin_eof()
        except Exception as error:  # The receiving side meets the same failure, and ends the stream.
            log.debug("Sending to the Sprite failed: %s", error)
        await self.close()

    async def _handle_message(self, message: str | bytes) -> None:
        await super()._handle_message(message)
        output = self.get_stdout()
        self._stdout_buffer.clear()
        self._stderr_buffer.clear()
        await asyncio.get_running_loop().sock_sendall(self._peer, output)


class SpriteStream:
    def __init__(self, command: Cmd) -> None:
        self._socket, peer = socket.socketpair()
        peer.setblocking(False)
        command.stdin = peer.makefile("rb")  # Without one, the SDK closes the command's stdin at once.
        connected: Future[None] = Future()
        relay = self._relay(command, peer, connected)
        threading.Thread(target=asyncio.run, args=[relay], name="sprites-exec", daemon=True).start()
        try:
            connected.result()
        except BaseException:
            self.close()
            raise

    @staticmethod
    async def _relay(command: Cmd, peer: socket.socket, connected: Future[None]) -> None:
        relay = _Relay(command, peer)
        with peer, command.stdin or peer:
            try:
                await relay.start()
            except Exception as error:
                connected.set_exception(error if isinstance(error, SpriteError) else NetworkError(str(error)))
                return
            connected.set_result(None)
            try:
                await relay.wait()
            except NetworkError as error:  # The reader sees the end of the stream, and asks for the reason.
                log.debug("The connection to the Sprite ended: %s", error)
            await relay.close()

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self) -> bytes:
        try:
            return self._socket.recv(CHUNK)
        except OSError:
            return b""

    def close(self) -> None:
        with suppress(OSError):  # It has ended already.
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
