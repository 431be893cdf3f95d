"""Copies between a socket of the host and a connection inside a sandbox."""

import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from hermes_sdk import _forks
from hermes_sdk._awaiting import awaited
from hermes_sdk._waiting import Task, Waiting
from hermes_sdk.ports.dialling import PortStream
from hermes_sdk.ports.relays import LOOK_SECONDS, PIECE
from hermes_sdk.shell.request import STOP_SECONDS


class Carrier:
    """Each direction has a thread, and ends by itself. A failure reaches the client as a reset."""

    def __init__(self, client: socket.socket) -> None:
        client.settimeout(LOOK_SECONDS)
        self._client = client
        self._stream: PortStream | None = None
        self.aborted = threading.Event()
        self._lock = threading.Lock()
        _forks.keep_from_children(client.fileno())

    def carry(self, dial: Callable[[], PortStream]) -> None:
        upload = None
        try:
            if self._client.family != socket.AF_UNIX:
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
