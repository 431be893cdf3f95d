import socket
from urllib.parse import urlsplit

import pytest

from hermes_core.server.errors import RequestRefused
from hermes_core.server.guard import Access
from tests.support.doors import TOKEN, serving


def test_every_described_operation_needs_the_token(gateway):
    del gateway.headers["Authorization"]
    paths = gateway.get("/openapi.json").json()["paths"]
    assert {"/api/sessions/{session_id}/stream", "/api/reload.env"} <= paths.keys()
    for path, operations in paths.items():
        for method, operation in operations.items():
            assert operation["security"] == [{"HTTPBearer": []}]
            assert gateway.request(method, path).status_code == 401
    for wrong in (b"Bearer", b"Bearer wrong", b"Bearer \xe9", b"Basic " + TOKEN.encode()):
        assert gateway.get("/api/sessions", headers={b"Authorization": wrong}).status_code == 401
    assert gateway.get("/api/sessions", params={"token": TOKEN}).status_code == 401
    assert gateway.get("/api/sessions", headers={"X-Hermes-Session-Token": TOKEN}).status_code == 200


def test_it_binds_to_loopback_and_prints_only_a_token_that_it_generated(gateway, machine):
    assert gateway.base_url.host == "127.0.0.1"
    assert TOKEN not in str(gateway.banner)
    with serving(machine, env={"HERMES_SERVER_TOKEN": " "}) as other:
        token = other.banner["Token"]
        assert len(token) > 40 and urlsplit(other.banner["Console"]).fragment == f"token={token}"
        assert other.get("/api/sessions").status_code == 401
        assert other.get("/api/sessions", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(machine):
    with serving(machine, "--allow-host", "Gateway.test") as gateway:

        def status(**headers):
            return gateway.get("/api/sessions", headers=headers).status_code

        assert {status(host=host) for host in ("localhost:1", "[::1]:1", "gateway.test")} == {200}
        assert {status(host=host) for host in ("other.test", "localhost.other.test", "a@localhost")} <= {
            400,
            403,
        }
        assert status(origin=gateway.banner["Gateway"]) == 200
        assert {status(origin=origin) for origin in ("http://other.test", "null", "http://127.0.0.1:1")} == {
            403
        }


def test_a_wildcard_address_admits_addresses_but_not_names():
    access = Access(TOKEN, frozenset({"0.0.0.0"}), 10)
    access.check("/", {"host": "192.0.2.1:8765"})
    with pytest.raises(RequestRefused, match="--allow-host"):
        access.check("/", {"host": "other.test"})


def test_limits_are_refused_with_their_remedy(machine):
    with serving(machine, "--max-sessions", "1", "--max-body-bytes", "1000") as gateway:
        assert gateway.post("/api/sessions", json={"backend": "nosuch"}).status_code == 400  # takes no place
        session = gateway.open()
        full = gateway.post("/api/sessions")
        assert full.status_code == 429 and "--max-sessions" in full.json()["hint"]

        for method, path in (("PUT", f"{session}/files?path=big"), ("POST", f"{session}/run")):
            for body in (b"x" * 1001, iter([b"x" * 600] * 2)):
                large = gateway.request(method, path, content=body)
                assert large.status_code == 413 and "--max-body-bytes" in large.json()["hint"]
        assert not (machine.work / "big").exists()
        assert gateway.put(f"{session}/files?path=big", content=b"x" * 1000).status_code == 204
        gateway.delete(session)
        gateway.open()


def test_a_bad_request_names_its_cause_and_runs_nothing(gateway, machine):
    run = f"{gateway.open()}/run"
    for body, cause in [
        (b'{"command": "touch ran", "workdir": "/"}', "workdir"),
        (b'{"command": "touch ran", "timeout": 0}', "timeout"),
        (b'{"command": "touch ran", "timeout": NaN}', "timeout"),
        (b'{"command": "touch ran", "env": {"A B": "1"}}', "A B"),
        (b'{"command": "touch ran", "cwd": "absent"}', "absent"),
        (b'{"command": "touch ran \\u0000"}', "NUL"),
        (b'{"command": "touch ran \\ud800"}', "command"),
        (b'{"command": "touch ran"', "JSON"),
    ]:
        response = gateway.post(run, content=body, headers={"Content-Type": "application/json"})
        assert response.status_code in (400, 422) and cause in response.json()["detail"], (
            body,
            response.text,
        )
    assert list(machine.work.iterdir()) == []


def test_a_port_in_use_is_a_clear_error(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = machine.hermes("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 1 and "--port" in done.stderr and "Traceback" not in done.stderr
