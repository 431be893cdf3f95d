"""A listener on the host's loopback, whose connections are carried into a sandbox."""

import os
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

from hermes_sdk import _forks
from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import Task, Waiting
from hermes_sdk.errors import Cancelled, HermesError, QuotaError
from hermes_sdk.ports.dialling import PortStream
from hermes_sdk.ports.relays import PIECE
from hermes_sdk.shell.request import STOP_SECONDS
from hermes_sdk.shell.stream import StreamEnded

MAX_CONNECTIONS = 128
"""For one port. Further clients wait in the listener's backlog."""
_LOOK_SECONDS = 0.25


class ExposedPort:
    """A port of a sandbox, reachable on the host's loopback until it or its session is closed.

    Attributes:
        port: The port inside the sandbox.
        host_port: The port on the host's 127.0.0.1.
    """

    def __init__(
        self, _port: int, _dial: Callable[[int], PortStream], _tell: Callable[[str], object]
    ) -> None:
        self.port = _port
        self._dial, self._tell = _dial, _tell
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        try:
            self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        except OSError as error:
            raise QuotaError(f"This machine could not open a port: {error.strerror}.") from error
        self._listener.settimeout(_LOOK_SECONDS)
        _forks.keep_from_children(self._listener.fileno())
        self.host_port: int = self._listener.getsockname()[1]
        self._closing = threading.Event()
        self._connections: set[_Connection] = set()
        self._pid = os.getpid()
        self._accepting = Task(self._accept, "port")

    @property
    def url(self) -> str:
        """The address for an HTTP client. The port carries any protocol on TCP."""
        return f"http://127.0.0.1:{self.host_port}"

    @property
    def closed(self) -> bool:
        """Whether it has ended."""
        return self._closing.is_set()

    def close(self) -> None:
        """Frees the host's port, and ends its connections. The server in the sandbox runs on."""
        if os.getpid() == self._pid:
            self._closing.set()
            with suppress(OSError):  # wakes `accept` on Linux; elsewhere it times out
                self._listener.shutdown(socket.SHUT_RDWR)
            self._accepting.finished.wait()
            for connection in self._connections.copy():
                connection.abort()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"ExposedPort(port={self.port}, url={self.url!r}, closed={self.closed})"

    def _accept(self) -> None:
        while not self.closed:
            if not self._room.acquire(timeout=_LOOK_SECONDS):
                continue
            try:
                connection = _Connection(self._listener.accept()[0])
            except OSError as error:
                self._room.release()
                if not isinstance(error, TimeoutError):  # as when this process has no descriptor left
                    self._closing.wait(_LOOK_SECONDS)
                continue
            self._connections.add(connection)
            Task(partial(self._serve, connection), "port", cancel=connection.aborted)
        _forks.forget(self._listener.fileno())
        self._listener.close()

    def _serve(self, connection: "_Connection") -> None:
        try:
            connection.carry(partial(self._dial, self.port))
        except ConnectionRefusedError:
            self._tell(f"A connection to the exposed port {self.port} failed: nothing listens there.")
        except (ConnectionError, StreamEnded, Cancelled):
            pass  # the client sees a reset
        except Exception as error:
            cause = error.message if isinstance(error, HermesError) else repr(error)
            self._tell(f"A connection to the exposed port {self.port} failed: {cause}")
        finally:
            self._connections.discard(connection)
            self._room.release()


class _Connection:
    """Each direction has a thread, and ends by itself. A failure reaches the client as a reset."""

    def __init__(self, client: socket.socket) -> None:
        client.settimeout(_LOOK_SECONDS)
        self._client = client
        self._stream: PortStream | None = None
        self.aborted = threading.Event()
        self._lock = threading.Lock()
        _forks.keep_from_children(client.fileno())

    def carry(self, dial: Callable[[], PortStream]) -> None:
        upload = None
        try:
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._stream = stream = dial()
            if self.aborted.is_set():
                raise ConnectionAbortedError
            upload = Task(partial(self._upload, stream), "port", cancel=self.aborted)
            while data := awaited(stream.read()):
                self._send(memoryview(data))
            if not self.aborted.is_set():
                with suppress(OSError):  # the client has gone already
                    self._client.shutdown(socket.SHUT_WR)
        except BaseException:
            aborted = self.aborted.is_set()
            self.abort()
            if not aborted:
                raise
        finally:
            if upload:
                upload.finished.wait()
            self._close_stream()
            with self._lock:
                _forks.forget(self._client.fileno())
                self._client.close()

    def abort(self) -> None:
        self.aborted.set()
        with self._lock, suppress(OSError):
            self._client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self._client.shutdown(socket.SHUT_RD)  # wakes the upload, and tells the client of no clean end
        self._close_stream()

    def _send(self, rest: memoryview) -> None:
        while rest:
            if self.aborted.is_set():
                raise ConnectionAbortedError
            with suppress(TimeoutError):
                rest = rest[self._client.send(rest) :]

    def _upload(self, stream: PortStream) -> None:
        """It ends with an error when the server reads no more. The answer may then still be on its way."""
        while data := self._receive():
            awaited(stream.write(data))
        if not self.aborted.is_set():
            awaited(stream.close_input())

    def _receive(self) -> bytes:
        while not self.aborted.is_set():
            try:
                return self._client.recv(PIECE)
            except TimeoutError:
                pass
            except OSError:
                self.abort()
        return b""

    def _close_stream(self) -> None:
        with self._lock:
            stream, self._stream = self._stream, None
        if stream:
            with suppress(Exception), Waiting():  # the sandbox may be gone
                awaited(stream.close(), STOP_SECONDS)
