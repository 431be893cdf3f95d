"""A port on a sandbox's loopback, whose connections are served on the host."""

import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from hermes_sdk._waiting import Task, wait_for
from hermes_sdk.errors import BackendError, Unsupported
from hermes_sdk.ports.carrier import Carrier
from hermes_sdk.ports.relays import LOOK_SECONDS, PIECE, MultiplexedPort
from hermes_sdk.processes.multiplexer import Child, Multiplexer
from hermes_sdk.runtime.base import Runtime
from hermes_sdk.runtime.streams import StreamRuntime
from hermes_sdk.shell.connection import Connection
from hermes_sdk.shell.request import STOP_SECONDS

MAX_CONNECTIONS = 128
"""Further ones wait in the sandbox, which cannot open a connection that the host has not asked for."""
_AHEAD = 8
"""How many are asked for in advance, so that none waits for a round trip."""
_LINGER_SECONDS = 300.0
"""How long a program has to read the rest of an answer, once its connection has been served."""

Serve = Callable[[socket.socket], object]


class _Accepted(MultiplexedPort):
    """Once it is served and its answer is handed over, it ends, even if the program keeps its socket."""

    served = False

    def _has_no_reader(self) -> bool:
        return self.served and self._input_ended


class Inlet:
    """It lasts as long as the multiplexer. `serve` gets a thread and a socket for each connection."""

    def __init__(self, runtime: Runtime[Any], serve: Serve, preferred_port: int = 0) -> None:
        def listen(way: Multiplexer | Connection) -> tuple[Multiplexer, Child, int] | None:
            if isinstance(way, Connection):
                way.close()
                return None
            listener = way.listen(preferred_port)
            _, port = listener.next_frame(STOP_SECONDS) or (b"", b"")
            if not (port.isdigit() and len(port) <= 5):
                raise BackendError("The sandbox did not open a port on its loopback.")
            return way, listener, int(port)

        if not isinstance(runtime, StreamRuntime) or runtime.own_execute:
            raise Unsupported(
                "it only runs commands to their end", hint="Use a backend that keeps a stream open"
            )
        if not (opened := runtime.open_beside(listen)):
            raise Unsupported("its sandbox has no perl", hint="Use an image with perl (perl-base is enough)")
        self._multiplexer, self._listener, self.port = opened
        self._serve = serve
        self._carriers: set[Carrier] = set()
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        self._closing = threading.Event()
        self._accepting = Task(self._accept, "inlet", cancel=self._closing)

    @property
    def is_open(self) -> bool:
        return not (self._multiplexer.end or self._accepting.finished.is_set())

    def drop_connections(self) -> None:
        for carrier in self._carriers.copy():
            carrier.abort()

    def close(self) -> None:
        self._closing.set()
        self.drop_connections()

    def _accept(self) -> None:
        coming = deque(self._multiplexer.accept(self._listener) for _ in range(_AHEAD))
        while True:
            wait_for(lambda _: self._room.acquire(timeout=LOOK_SECONDS))
            child = coming.popleft()
            wait_for(partial(_has_come, child))
            Task(partial(self._carry, _Accepted(child)), "inlet")
            coming.append(self._multiplexer.accept(self._listener))

    def _carry(self, stream: _Accepted) -> None:
        try:
            ours, theirs = socket.socketpair()
        except OSError:  # this process has no descriptor left
            self._room.release()
            return stream.close()
        self._carriers.add(carrier := Carrier(ours))
        if self._closing.is_set():
            carrier.abort()

        def serve() -> None:
            with theirs:
                try:
                    self._serve(theirs)
                finally:
                    stream.served = True
                    _linger(theirs, carrier)

        serving = Task(serve, "inlet", cancel=carrier.aborted)
        with suppress(Exception):  # the program in the sandbox sees its connection end
            carrier.carry(lambda: stream)
        serving.finished.wait()
        self._carriers.discard(carrier)
        return self._room.release()


def _linger(served: socket.socket, carrier: Carrier) -> None:
    """Drops what the program still sends, since a failed write would cost it the answer."""
    try:
        served.settimeout(_LINGER_SECONDS)
        served.shutdown(socket.SHUT_WR)
        while served.recv(PIECE):
            pass
    except OSError:
        carrier.abort()


def _has_come(child: Child, seconds: float) -> bool:
    return child.next_frame(LOOK_SECONDS) is not None
