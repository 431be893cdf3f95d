"""Serves one connection from a sandbox: CONNECT, or plain HTTP requests, each judged by itself."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import h11

from hermes_core.config.hosts import Place
from hermes_core.network.outbound import PIECE, Link, Refused, Unreachable

IDLE_SECONDS = 300.0
MAX_HEADER_BYTES = 64 << 10
_URL = re.compile(rb"(?i:http)://([^/?#@]*)([/?][^#]*)?")
_ONE_HOP = {b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"te", b"upgrade"}

Headers = list[tuple[bytes, bytes]]
Open = Callable[[Place, str], Awaitable[Link]]
"""Takes a place and `http` or `https`."""


class _Peer:
    """One end, as HTTP events or as plain bytes. Whatever arrives puts the idle limit off."""

    def __init__(self, role: Any, link: Link, idle: asyncio.Timeout) -> None:
        self.http = h11.Connection(role, max_incomplete_event_size=MAX_HEADER_BYTES)
        self.reader, self.writer, self.upstream_headers = link
        self.idle = idle

    async def read(self, size: int = PIECE) -> bytes:
        data = await self.reader.read(size)
        if not self.idle.expired():
            self.idle.reschedule(asyncio.get_running_loop().time() + IDLE_SECONDS)
        return data

    async def next(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            in_body = self.http.their_state is h11.SEND_BODY
            self.http.receive_data(await self.read(PIECE if in_body else 4096))
        return event

    async def send(self, *events: Any) -> None:
        for event in events:
            self.writer.write(self.http.send(event) or b"")
        await self.writer.drain()

    async def pass_body_to(self, other: "_Peer") -> None:
        while isinstance(event := await self.next(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())

    async def pass_bytes_to(self, other: "_Peer") -> None:
        data = self.http.trailing_data[0] or await self.read()
        while data:
            other.writer.write(data)
            await other.writer.drain()
            data = await self.read()
        if other.writer.can_write_eof():
            other.writer.write_eof()

    async def close(self) -> None:
        """Sends what is left, unless the connection was given up."""
        self.writer.close()
        await self.writer.wait_closed()


async def serve(connection: socket.socket, open_link: Open) -> None:
    """It works on a copy of the socket, so that a caller who cancels it may close its own at once."""
    reader, writer = await asyncio.open_connection(sock=connection.dup(), limit=PIECE)
    try:
        with suppress(OSError, h11.ProtocolError):
            async with asyncio.timeout(IDLE_SECONDS) as idle:
                client = _Peer(h11.SERVER, Link(reader, writer, None), idle)
                while await _answer(client, open_link):
                    client.http.start_next_cycle()
                await client.close()
    finally:
        writer.transport.abort()
        with suppress(OSError):
            await writer.wait_closed()


async def _answer(client: _Peer, open_link: Open) -> bool:
    """Whether another request may follow."""
    try:
        if not isinstance(request := await client.next(), h11.Request):
            return False
        place, path = _target(request)
    except h11.RemoteProtocolError as error:
        return await _fail(client, error.error_status_hint, "That is no request for an HTTP proxy.")
    except ValueError:
        return await _fail(client, 400, "Ask for CONNECT HOST:PORT, or for an http:// address.")
    try:
        server = _Peer(h11.CLIENT, await open_link(place, "http" if path else "https"), client.idle)
        try:
            await (_forward(client, server, request, place, path) if path else _tunnel(client, server, place))
        finally:
            server.writer.transport.abort()
    except Refused as refusal:
        return await _fail(client, 403, str(refusal))
    except (Unreachable, ConnectionError, h11.ProtocolError) as error:
        return await _fail(client, 502, f"{place} could not be reached: {error}")
    return client.http.our_state is client.http.their_state is h11.DONE


def _target(request: h11.Request) -> tuple[Place, bytes]:
    """The path is empty for a tunnel."""
    if request.method == b"CONNECT":
        if (place := Place.parse(request.target.decode())).port is None:
            raise ValueError
        return place, b""
    if not (url := _URL.fullmatch(request.target)):
        raise ValueError
    place, path = Place.parse(url[1].decode()), url[2] or b""
    return place._replace(port=place.port or 80), path if path.startswith(b"/") else b"/" + path


async def _fail(client: _Peer, status: int, text: str) -> bool:
    if client.http.our_state in (h11.IDLE, h11.SEND_RESPONSE):
        body = f"{text}\n".encode()
        headers = [
            ("Content-Type", "text/plain"),
            ("Content-Length", str(len(body))),
            ("Connection", "close"),
        ]
        await client.send(h11.Response(status_code=status, headers=headers, reason=HTTPStatus(status).phrase))
        client.writer.write(body)
    return False


async def _tunnel(client: _Peer, server: _Peer, place: Place) -> None:
    if server.upstream_headers is not None:
        headers = [(b"Host", str(place).encode()), *server.upstream_headers]
        await server.send(
            h11.Request(method="CONNECT", target=str(place), headers=headers), h11.EndOfMessage()
        )
        answer = await server.next()
        if not isinstance(answer, h11.Response) or answer.status_code // 100 != 2:
            raise Unreachable(f"the host's own proxy answered {getattr(answer, 'status_code', 'nothing')}")
    await client.next()  # the end of the request
    await client.send(h11.Response(status_code=200, headers=[], reason="Connection established"))
    await _splice(client, server)


async def _forward(client: _Peer, server: _Peer, request: h11.Request, place: Place, path: bytes) -> None:
    # Not the client's own Host, which could name another site of the same server.
    host = str(place).removesuffix(":80").encode()
    headers = [(b"Host", host), *_end_to_end(request.headers.raw_items(), b"host")]
    upgrade = [(name, value) for name, value in request.headers if name == b"upgrade"]
    headers += [
        *upgrade,
        (b"Connection", b"Upgrade" if upgrade else b"close"),
        *(server.upstream_headers or ()),
    ]
    target = path if server.upstream_headers is None else b"http://" + host + path
    await server.send(h11.Request(method=request.method, target=target, headers=headers))
    # At the same time, since a server may answer before it has read the body.
    upload = asyncio.create_task(_upload(client, server))
    try:
        while isinstance(answer := await server.next(), h11.InformationalResponse):
            if answer.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
                await upload
                await client.send(answer)
                return await _splice(client, server)
            await client.send(answer)
        if not isinstance(answer, h11.Response):
            raise Unreachable("it closed the connection")
        headers = _end_to_end(answer.headers.raw_items())
        await client.send(h11.Response(status_code=answer.status_code, headers=headers, reason=answer.reason))
        return await server.pass_body_to(client)
    finally:
        upload.cancel()


async def _upload(client: _Peer, server: _Peer) -> None:
    try:
        await client.pass_body_to(server)
    except h11.ProtocolError:
        server.writer.transport.abort()
    except OSError:
        pass  # the server's answer may say why it reads no more


def _end_to_end(headers: Iterable[tuple[bytes, bytes]], *others: bytes) -> Headers:
    """With both a length and chunks, the two ends could disagree about where a message ends."""
    listed = list(headers)
    chunked = any(name.lower() == b"transfer-encoding" for name, _ in listed)
    dropped = {*_ONE_HOP, *others, *[b"content-length"] * chunked}
    return [(name, value) for name, value in listed if name.lower() not in dropped]


async def _splice(client: _Peer, server: _Peer) -> None:
    directions = [asyncio.create_task(a.pass_bytes_to(b)) for a, b in ((client, server), (server, client))]
    try:
        await asyncio.gather(*directions)
        await server.close()
    finally:
        for direction in directions:
            direction.cancel()
