"""Our own ways to a port inside a sandbox: through the multiplexer, or over a stream for each connection."""

import binascii
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from hermes_sdk.processes.multiplexer import Child
from hermes_sdk.shell.connection import Connection
from hermes_sdk.shell.frames import new_command_id
from hermes_sdk.shell.request import STOP_SECONDS
from hermes_sdk.shell.snippets import script, sweep_script
from hermes_sdk.shell.stream import StreamEnded

PIECE = 1 << 16
LOOK_SECONDS = 0.25


class SocketPort:
    """A port of the host itself."""

    def __init__(self, port: int) -> None:
        try:
            self._socket = socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError as refused:
            try:
                self._socket = socket.create_connection(("::1", port))
            except OSError:
                raise refused from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close_input(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    def read(self) -> bytes:
        return self._socket.recv(PIECE)

    def close(self) -> None:
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


class MultiplexedPort:
    """A socket that the multiplexer holds. It has a window in each direction, as a process does."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._failure = b""
        self._input_ended = self._output_ended = self._closed = False

    def write(self, data: bytes) -> None:
        if not self._child.feed(data):
            raise BrokenPipeError

    def close_input(self) -> None:
        self._input_ended = True
        self._child.send(b"C")

    def read(self) -> bytes:
        while not self._closed:
            if self._has_no_reader():
                self._output_ended = True
                break
            kind, payload = self._child.next_frame(LOOK_SECONDS) or (b"", b"")
            if kind == b"1" and payload:
                return payload
            if kind == b"X":
                self._failure = payload
            if kind == b"E":
                self._output_ended = not self._failure
                break
        if not self._output_ended:
            raise ConnectionRefusedError if self._failure == b"refused" else ConnectionResetError
        return b""

    def close(self) -> None:
        self._closed = True
        if not (self._input_ended and self._output_ended):  # or else the last input is still delivered
            with suppress(StreamEnded):
                self._child.send(b"K")
        self._child.close()

    def _has_no_reader(self) -> bool:
        return False


def tool_for_ports(connection: Connection) -> str:
    """`nc`, `bash` or `none`. It uses the connection up."""
    try:
        connection.write(f"{script('port.sh')}hermes_port_tool\n".encode())
        return connection.expect(b"T", STOP_SECONDS)[1].decode("ascii", "replace")
    finally:
        connection.close()


class StreamPort:
    """A connection that has a stream to itself. It is listed in `unfinished` until it is closed."""

    def __init__(
        self, connection: Connection, port: int, mark: str, unfinished: set[Callable[[], object]]
    ) -> None:
        self._connection = connection
        self._unfinished = unfinished
        self._reading = threading.Lock()
        self._closed = False
        unfinished.add(self.close)
        call = f"hermes_port {new_command_id(mark)} {port} {port:04X} 2>/dev/null\n"
        try:
            connection.write(f"{sweep_script()}{script('port.sh')}{call}".encode())
            if connection.expect(b"ON", STOP_SECONDS)[0] == b"N":
                raise ConnectionRefusedError
            connection.write(b"\n")  # only now, so that no data arrives together with that answer
        except BaseException:
            self.close()
            raise

    def write(self, data: bytes) -> None:
        self._connection.write(binascii.b2a_base64(data))

    def close_input(self) -> None:
        self._connection.write(b"\n")

    def read(self) -> bytes:
        with suppress(StreamEnded):
            while True:
                with self._reading:
                    if self._closed:
                        raise ConnectionResetError
                    if data := self._connection.channel.receive(LOOK_SECONDS):
                        return data
        return b""

    def close(self) -> None:
        self._unfinished.discard(self.close)
        closed, self._closed = self._closed, True
        if not closed:
            with self._reading:
                self._connection.close()
