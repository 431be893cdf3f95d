"""Servers for the tests of ports, and their clients."""

import hashlib
import random
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from tests.support.machine import wait_until


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            getattr(self, self.rfile.readline().decode().strip() or "digest")()
        self.server.ended.release()

    def echo(self):
        while data := self.rfile.read1(65536):
            self.wfile.write(data)

    def digest(self):
        self.wfile.write(hashlib.sha256(self.rfile.read()).digest())

    def flood(self):
        while True:
            self.wfile.write(bytes(65536))
            self.server.sent += 65536

    def speak_first(self):
        self.wfile.write(b"all")
        self.connection.shutdown(socket.SHUT_WR)
        self.server.heard = self.rfile.read()

    def reset(self):
        self.wfile.write(b"half")
        self.rfile.read(1)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1, 0, 0, 0, 0, 0, 0, 0]))
        socket.close(self.connection.detach())


@contextmanager
def serving(host="127.0.0.1"):
    """A server on this host. A client's first line names a method of `_Handler`."""

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        daemon_threads, request_queue_size = True, 512
        sent, heard, ended = 0, None, threading.Semaphore(0)

    with Server((host, 0), _Handler) as server:
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def connect(exposed, first=b""):
    client = socket.create_connection(("127.0.0.1", exposed.host_port), timeout=90)
    client.sendall(first)
    return client


def rest_of(client):
    with client.makefile("rb") as reader:
        return reader.read()


def exchange(exposed, data):
    """Sends all, says that it has, and then reads the answer."""
    with connect(exposed, data) as client:
        client.shutdown(socket.SHUT_WR)
        return rest_of(client)


@contextmanager
def unused_port(host="127.0.0.1"):
    """Nothing listens there, and only a server that asks for this very port can have it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((host, 0))
        yield holder.getsockname()[1]


def server_is_reached(session):
    """Busybox's or Python's web server, on the loopback of a sandbox with a network namespace of its own."""
    page = random.Random(4).randbytes(2_000_000)
    session.write_file("page", page)
    exposed = session.expose(8000)
    session.jobs.start("python3 -m http.server -b 127.0.0.1 8000 || httpd -f -p 127.0.0.1:8000")

    def fetch(_=None):
        with suppress(ConnectionError), connect(exposed, b"GET /page HTTP/1.0\r\n\r\n") as client:
            return rest_of(client).partition(b"\r\n\r\n")[2]

    wait_until(fetch, timeout=120)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fetch, range(8))) == [page] * 8
