"""Connections into a sandbox, over each kind of relay."""

import hashlib
import os
import random
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_sdk import Unsupported
from hermes_sdk.ports import ExposedPort
from hermes_sdk.ports import exposed as listener
from hermes_sdk.ports.dialling import Dialler
from tests.support.machine import wait_until
from tests.support.ports import connect, exchange, rest_of, serving, unused_port

EXACT = ["direct", "relayed", "text_only", "vendor_stream", "second_relayed"]
WITH_NC, WITH_BASH = "second_stream_busybox", "second_relayed_no_perl"


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def told():
    return []


@pytest.fixture
def expose(shell, kind, machine, told):
    if kind == WITH_NC:
        (machine.root / "bin-busybox" / "nc").symlink_to(shutil.which("busybox"))
    dialler, opened = Dialler(shell, ()), []

    def expose(port):
        dialler.require()
        opened.append(ExposedPort(port, dialler.dial, told.append))
        return opened[-1]

    yield expose
    for each in opened:
        each.close()


@pytest.mark.parametrize("kind", [*EXACT, WITH_NC, WITH_BASH])
def test_every_byte_goes_both_ways_as_it_is_sent(expose, server):
    with connect(expose(server.port), b"echo\n") as client, client.makefile("rb") as reader:
        for piece in (b"\x1e", bytes(range(256)), random.Random(1).randbytes(60_000), b"\n"):
            client.sendall(piece)
            assert reader.read(len(piece)) == piece


@pytest.mark.parametrize("kind", [*EXACT, WITH_NC])
def test_a_client_that_has_finished_sending_still_gets_its_answer(expose, server, kind):
    data = random.Random(2).randbytes(100_000 if kind == WITH_NC else 3_000_000)
    assert exchange(expose(server.port), b"digest\n" + data) == hashlib.sha256(data).digest()


@pytest.mark.parametrize("kind", [WITH_BASH])
def test_a_relay_that_cannot_carry_a_half_close_says_so(expose, server, shell):
    expose(server.port)
    assert "finished sending" in shell.execute("true")["notices"][0]


@pytest.mark.parametrize("kind", EXACT)
def test_a_server_that_has_finished_sending_still_hears_the_client(expose, server):
    data = random.Random(3).randbytes(2_000_000)
    with connect(expose(server.port), b"speak_first\n") as client:
        assert rest_of(client) == b"all"
        client.sendall(data)
    assert server.ended.acquire(timeout=60) and server.heard == data


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_a_reset_does_not_look_like_the_end_of_the_answer(expose, server):
    with connect(expose(server.port), b"reset\n") as client:
        assert client.recv(4) == b"half"
        client.sendall(b"!")
        with pytest.raises(ConnectionResetError):
            rest_of(client)


@pytest.mark.parametrize("kind", ["direct", "relayed", WITH_NC])
def test_a_port_where_nothing_listens_is_named(expose, told):
    with unused_port() as port, pytest.raises(ConnectionResetError), connect(expose(port)) as client:
        rest_of(client)
    wait_until(lambda: told)
    assert told == [f"A connection to the exposed port {port} failed: nothing listens there."]


@pytest.mark.parametrize("kind", ["direct", "relayed", WITH_NC])
def test_a_server_that_listens_only_on_ipv6_is_reached(expose):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with serving("::1") as server:
        assert exchange(expose(server.port), b"echo\nhi") == b"hi"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["relayed"])
def test_clients_beyond_the_limit_wait_and_are_all_served(expose, server, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 20)
    exposed = expose(server.port)
    held = [connect(exposed, b"echo\n!") for _ in range(21)]
    assert [client.recv(1) for client in held[:20]] == [b"!"] * 20
    held[20].settimeout(0.3)
    with pytest.raises(TimeoutError):
        held[20].recv(1)
    for client in held:
        client.close()
    with ThreadPoolExecutor(100) as pool:
        answers = list(pool.map(lambda n: exchange(exposed, b"echo\n%d" % n), range(300)))
    assert answers == [b"%d" % n for n in range(300)]


@pytest.mark.parametrize("kind", ["relayed", WITH_NC, WITH_BASH])
def test_a_client_that_does_not_read_holds_up_only_its_own_server(expose, server, run):
    def has_stalled():
        before = server.sent
        time.sleep(0.3)
        return before and server.sent == before

    exposed = expose(server.port)
    with connect(exposed, b"flood\n"):
        wait_until(has_stalled, timeout=60)
        assert server.sent < 64_000_000  # what the kernel's buffers and our window hold
        assert run("echo free") == ("free\n", 0)
    assert server.ended.acquire(timeout=60)


@pytest.mark.parametrize("kind", ["direct", "relayed", WITH_NC])
def test_closing_frees_the_port_and_ends_both_sides_of_its_connections(expose, server, run):
    run("true")
    expose(server.port).close()
    descriptors = len(os.listdir("/proc/self/fd"))
    exposed = expose(server.port)
    with connect(exposed, b"echo\n!") as client:
        assert client.recv(1) == b"!"
        exposed.close()
        with pytest.raises(ConnectionResetError):
            rest_of(client)
    assert exposed.closed and server.ended.acquire(timeout=60)
    wait_until(lambda: len(os.listdir("/proc/self/fd")) <= descriptors)


@pytest.mark.parametrize("kind", ["calls_bash", "bare", "own_execute", "stream_dash", "second_stream_dash"])
def test_a_sandbox_that_cannot_relay_refuses_with_the_remedy(expose):
    with pytest.raises(Unsupported, match="cannot expose a port") as refusal:
        expose(8000)
    assert refusal.value.hint
