"""The server process: its socket, its limits and its orderly end."""

import asyncio
import math
import resource
import signal
import socket
from collections.abc import Callable

import uvicorn
from anyio import to_thread

from hermes_core.server.app import create_app
from hermes_core.server.gateway import Gateway
from hermes_core.server.guard import Access
from hermes_core.sessions.awaiting import await_in_thread
from hermes_sdk import HermesError

_FILES_PER_SESSION = 16
_LAST_READ_SECONDS = 1


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        raise HermesError(
            f"Cannot listen on {host} port {port}: {error}",
            hint="Choose another --host or --port. Port 0 picks a free one.",
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or every answer waits for a delayed ACK
    return listener


def serve(listener: socket.socket, gateway: Gateway, access: Access, *, ready: Callable[[], None]) -> None:
    """Returns after SIGINT, SIGTERM or SIGHUP, once every session is closed."""
    _allow_open_files(1024 + gateway.max_sessions * _FILES_PER_SESSION)
    config = uvicorn.Config(
        create_app(gateway, access),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = _Server(config, gateway)
    # uvicorn raises the signal again when it is done. With these handlers, that ends nothing.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, server.handle_exit)
    ready()
    server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, gateway: Gateway) -> None:
        super().__init__(config)
        self._gateway = gateway

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # FastAPI runs the routes that are not async on 40 threads, which slow clean-ups could use up.
        to_thread.current_default_thread_limiter().total_tokens = math.inf
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Sessions go first, because uvicorn waits for the requests that their commands hold open.
        await await_in_thread(self._gateway.stop)
        asyncio.get_running_loop().call_later(_LAST_READ_SECONDS, self._drop_stalled_clients)
        await super().shutdown(sockets)

    def _drop_stalled_clients(self) -> None:
        for connection in list(self.server_state.connections):
            if connection.transport.get_write_buffer_size():
                connection.transport.abort()


def _allow_open_files(count: int) -> None:
    """The usual soft limits, 256 on macOS and 1024 on Linux, are too low for 200 sessions."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < count:
        allowed = count if hard == resource.RLIM_INFINITY else min(count, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
