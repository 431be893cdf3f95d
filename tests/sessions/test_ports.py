"""`session.expose`, on a sandbox that has no network."""

import json
import socket
import threading

import pytest
from websockets.sync.client import connect as websocket
from websockets.sync.server import serve as websocket_server

from hermes_core import InputError, QuotaError, Unsupported, open_async_session, open_session
from hermes_core.sessions.calls.ports import MAX_PORTS
from tests.support.machine import wait_until, write
from tests.support.plugins import install_example
from tests.support.ports import connect, rest_of, server_is_reached, unused_port
from tests.support.processes import require_bwrap
from tests.support.recording import Box


def test_a_server_in_a_sandbox_without_a_network_is_reached(machine, monkeypatch):
    require_bwrap()
    install_example(machine, "acmebox")
    monkeypatch.syspath_prepend(machine.site)
    with open_session("acmebox") as session:
        server_is_reached(session)


def test_a_websocket_passes(machine):
    Box(machine)
    with websocket_server(lambda peer: [peer.send(m * 2) for m in peer], "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with open_session() as session:
            address = session.expose(server.socket.getsockname()[1]).url.replace("http", "ws")
            with websocket(address, proxy=None) as peer:
                for message in ("text", b"\0\xff" * 100_000):
                    peer.send(message)
                    assert peer.recv(60) == message * 2


def test_it_is_on_loopback_alone_is_logged_and_ends_with_the_session(machine):
    log = machine.root / "audit.jsonl"
    write(machine.home / "config.yaml", f"audit: {{enabled: true, path: {log}}}")
    with open_session() as session:
        exposed = session.expose(8000)
        assert session.expose(8000) is exposed and session.ports == [exposed]
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", exposed.host_port))
    assert exposed.closed and session.ports == []
    with pytest.raises(ConnectionRefusedError):
        connect(exposed)
    assert json.loads(log.read_text().splitlines()[0])["command"] == "expose 8000"


def test_the_next_result_says_that_nothing_listens(machine):
    Box(machine)
    with open_session() as session, unused_port() as port:
        with pytest.raises(ConnectionResetError), connect(session.expose(port)) as client:
            rest_of(client)
        wait_until(lambda: any("nothing listens" in notice for notice in session.run("true").notices))


@pytest.mark.parametrize("port", [0, 65536, "80", True, 80.0])
def test_what_is_no_port_is_refused(port):
    with open_session() as session, pytest.raises(InputError, match="not a port"):
        session.expose(port)


def test_one_port_too_many_is_refused_until_another_is_closed():
    with open_session() as session:
        ports = [session.expose(8000 + n) for n in range(MAX_PORTS)]
        with pytest.raises(QuotaError):
            session.expose(9000)
        ports[0].close()
        assert not session.expose(9000).closed


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_backend_without_streams_refuses(machine, anyio_backend):
    Box(machine, bare=True)
    async with open_async_session() as session:
        with pytest.raises(Unsupported, match="The box backend cannot expose a port"):
            await session.expose(8000)
