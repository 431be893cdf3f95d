"""A listener on the host's loopback, whose connections are carried into a sandbox."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

from hermes_sdk import _forks
from hermes_sdk._waiting import Task
from hermes_sdk.errors import Cancelled, HermesError, QuotaError
from hermes_sdk.ports.carrier import Carrier
from hermes_sdk.ports.dialling import PortStream
from hermes_sdk.ports.relays import LOOK_SECONDS
from hermes_sdk.shell.stream import StreamEnded

MAX_CONNECTIONS = 128
"""For one port. Further clients wait in the listener's backlog."""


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
        self._listener.settimeout(LOOK_SECONDS)
        _forks.keep_from_children(self._listener.fileno())
        self.host_port: int = self._listener.getsockname()[1]
        self._closing = threading.Event()
        self._connections: set[Carrier] = set()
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
            if not self._room.acquire(timeout=LOOK_SECONDS):
                continue
            try:
                connection = Carrier(self._listener.accept()[0])
            except OSError as error:
                self._room.release()
                if not isinstance(error, TimeoutError):  # as when this process has no descriptor left
                    self._closing.wait(LOOK_SECONDS)
                continue
            self._connections.add(connection)
            Task(partial(self._serve, connection), "port", cancel=connection.aborted)
        _forks.forget(self._listener.fileno())
        self._listener.close()

    def _serve(self, connection: Carrier) -> None:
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
