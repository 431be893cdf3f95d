"""The proxy by itself, between a socket and servers on loopback."""

import base64
import gc
import hashlib
import http.client
import socket
import threading
from contextlib import contextmanager
from functools import partial

import pytest
from websockets.sync.client import connect as websocket
from websockets.sync.server import serve as websocket_server

from hermes_core.network import outbound, proxy
from hermes_core.policy.network import NetworkRule
from hermes_sdk import awaited
from tests.support.network import ALLOW, LISTED, UNLISTED, resolve_test_names, site
from tests.support.ports import rest_of, serving


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    return resolve_test_names(monkeypatch)


@pytest.fixture
def server(tmp_path):
    with site(tmp_path) as server:
        yield server


@contextmanager
def client(first=b"", allow=ALLOW, **variables):
    ours, theirs = socket.socketpair()
    open_link = partial(outbound.open_link, NetworkRule.parse(allow, []), variables=variables)

    def serve():
        with theirs:
            awaited(proxy.serve(theirs, open_link))

    with ours:
        ours.settimeout(60)
        ours.sendall(first)  # before the idle limit begins to count
        (thread := threading.Thread(target=serve)).start()
        yield ours
    thread.join(60)
    assert not thread.is_alive()


@contextmanager
def scripted(answer):
    """A server that answers its one client with these bytes, once it has read a blank line."""
    heard = []

    def serve():
        with listener.accept()[0] as connection, connection.makefile("rb") as reader:
            while (line := reader.readline()).strip():
                heard.append(line.decode().strip())
            connection.sendall(answer)
            connection.shutdown(socket.SHUT_WR)
            heard.append(reader.read())

    with socket.create_server((LISTED, 0)) as listener:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        yield listener.getsockname()[1], heard
        thread.join(60)


def response(connection):
    answer = http.client.HTTPResponse(connection)
    answer.begin()
    return answer.status, answer.read().decode()


def get(url, *headers):
    return "\r\n".join((f"GET {url} HTTP/1.1", "Host: other.test", *headers, "", "")).encode()


def tunnel(place):
    return f"CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n\r\n".encode()


def test_each_request_of_one_connection_is_judged_and_goes_to_the_site_that_was_judged(server, asked):
    with client() as connection:
        for _ in range(2):
            connection.sendall(get(f"http://files.test:{server.port}/hello"))
            assert response(connection) == (200, "hello")
        connection.sendall(get(f"http://other.test:{server.port}/hello"))
        assert response(connection)[0] == 403
    assert server.seen == [(f"files.test:{server.port}", "/hello")] * 2
    assert asked == ["files.test"] * 2  # once for each connection, and never a refused name


def test_a_tunnel_carries_early_bytes_and_a_half_close():
    data = bytes(range(256)) * 20_000
    with serving(LISTED) as server, client(tunnel(f"files.test:{server.port}") + b"digest\n") as connection:
        gc.collect()
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        head, _, rest = rest_of(connection).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200") and rest == hashlib.sha256(data).digest()


def test_a_body_passes_in_chunks_without_the_headers_of_one_hop():
    answer = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Created\r\n\r\nuntil the end"
    with scripted(answer) as (port, heard):
        head = get(f"http://files.test:{port}?q", "Transfer-Encoding: chunked", "Content-Length: 1")
        request = head.replace(b"GET", b"POST").replace(b"Host:", b"Proxy-Authorization: x\r\nHost:")
        with client(request + b"4\r\nbody\r\n0\r\n\r\n") as connection:
            assert response(connection) == (201, "until the end")
    assert heard[:-1] == [
        "POST /?q HTTP/1.1",
        f"Host: files.test:{port}",
        "Transfer-Encoding: chunked",
        "Connection: close",
    ]
    assert heard[-1] == b"4\r\nbody\r\n0\r\n\r\n"


def test_an_answer_that_breaks_off_is_not_completed():
    answer = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"
    with (
        scripted(answer) as (port, _),
        client(get(f"http://files.test:{port}/")) as connection,
        pytest.raises(http.client.IncompleteRead),
    ):
        response(connection)


def test_a_websocket_is_upgraded_through_plain_http():
    class Absolute(socket.socket):
        """Asks as a proxy's client does."""

        def sendall(self, data):
            super().sendall(data.replace(b"GET /", f"GET http://{place}/".encode()))

        def setsockopt(self, *_):
            pass

    with websocket_server(lambda peer: peer.send(peer.recv() * 2), LISTED, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        place = f"files.test:{server.socket.getsockname()[1]}"
        with (
            client() as connection,
            websocket(f"ws://{place}/", sock=Absolute(fileno=connection.dup().detach())) as peer,
        ):
            peer.send("ab")
            assert peer.recv(60) == "abab"


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (get("/hello"), 400),
        (get("https://files.test/"), 400),
        (get("http://files.test@other.test/"), 400),
        (get("http://2130706434/"), 400),
        (tunnel("files.test"), 400),
        (b"\x16\x03\x01 not http\r\n\r\n", 400),
        (get("http://files.test/", "Long: " + "x" * 80_000), 431),
        (tunnel("inner.test:443"), 403),
        (tunnel(f"{UNLISTED}:443"), 403),
        (tunnel("unknown.test:443"), 502),
    ],
    ids=range(10),
)
def test_a_wrong_request_gets_its_status(sent, status):
    with client(sent, [*ALLOW, "unknown.test"]) as connection:
        assert response(connection)[0] == status


@pytest.mark.parametrize("sent", [b"", b"GET http://files.test/ HT", "a tunnel"])
def test_a_connection_that_stays_silent_is_closed(monkeypatch, sent):
    monkeypatch.setattr(proxy, "IDLE_SECONDS", 0.5)
    with serving(LISTED) as server:
        first = tunnel(f"files.test:{server.port}") if sent == "a tunnel" else sent
        with client(first) as connection:
            assert rest_of(connection).partition(b"\r\n\r\n")[2] == b""


def test_the_hosts_own_proxy_gets_what_is_allowed_with_its_password():
    with scripted(b"HTTP/1.1 200 OK\r\n\r\nfrom afar") as (port, heard):
        upstream = {"https_proxy": f"http://me:p%40ss@{LISTED}:{port}", "allow": ["far.test"]}
        with client(tunnel("unlisted.test:443"), **upstream) as connection:
            assert response(connection)[0] == 403
        with client(tunnel("far.test:443"), **upstream) as connection:
            assert rest_of(connection).endswith(b"\r\n\r\nfrom afar")
    credentials = base64.b64encode(b"me:p@ss").decode()
    assert heard[0] == "CONNECT far.test:443 HTTP/1.1"
    assert f"Proxy-Authorization: Basic {credentials}" in heard


def test_plain_http_goes_to_the_hosts_own_proxy_unless_no_proxy_names_the_site():
    with scripted(b"HTTP/1.1 200 OK\r\n\r\nfrom afar") as (port, heard):
        upstream = {"http_proxy": f"{LISTED}:{port}", "allow": ["*.test"], "no_proxy": "near.test"}
        with client(get("http://near.test/"), **upstream) as connection:
            assert "was not found" in response(connection)[1]
        with client(get("http://inner.test/"), **upstream) as connection:
            assert response(connection)[0] == 403
        with client(get("http://far.test/a"), **upstream) as connection:
            assert response(connection) == (200, "from afar")
    assert heard[0] == "GET http://far.test/a HTTP/1.1"


def test_a_proxy_of_another_kind_is_not_gone_round_and_its_password_is_not_shown():
    upstream = {"all_proxy": f"socks5://me:secret@{LISTED}:1", "allow": ["far.test"]}
    with client(tunnel("far.test:443"), **upstream) as connection:
        status, text = response(connection)
    assert status == 502 and "not an http://" in text and "secret" not in text
