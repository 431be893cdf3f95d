import http.client
import json
import os
import zlib

import pytest

from tests.doors.wire import begin_request, peak_memory
from tests.support.doors import serving
from tests.support.machine import wait_until, write
from tests.support.processes import SOAK

MB = 1_000_000


@pytest.mark.slow
def test_a_large_file_passes_in_flat_memory(machine):
    megabytes, block = 500 if SOAK else 150, os.urandom(MB)
    with serving(machine, "--max-body-bytes", str(megabytes * MB), cold=True) as gateway:
        files = f"{gateway.open()}/files?path=big"
        gateway.put(files, content=b"warm")
        before = peak_memory(gateway.process.pid)
        assert gateway.put(files, content=(block for _ in range(megabytes))).status_code == 204
        sent = received = 0
        with gateway.stream("GET", files) as response:
            for piece in response.iter_bytes():
                received = zlib.crc32(piece, received)
        after = peak_memory(gateway.process.pid)
    (machine.work / "big").unlink()
    print(f"peak memory: {before / MB:.0f} MB before, {after / MB:.0f} MB after {megabytes} MB each way")
    for _ in range(megabytes):
        sent = zlib.crc32(block, sent)
    assert received == sent
    assert after - before < 75 * MB


def test_a_range_gives_what_there_is(gateway, machine):
    (machine.work / "digits").write_text("0123456789")
    (machine.work / "empty").touch()
    files = f"{gateway.open()}/files"
    for query, expected in [
        ("digits&offset=2&length=3", "234"),
        ("digits&offset=8", "89"),
        ("digits&offset=8&length=100", "89"),
        ("digits&offset=100", ""),
        ("digits&length=0", ""),
        ("empty", ""),
    ]:
        response = gateway.get(f"{files}?path={query}")
        assert (response.text, response.headers["content-length"]) == (expected, str(len(expected)))
    assert gateway.get(f"{files}?path=digits&offset=-1").status_code == 422


def test_every_kind_of_file_error_is_called_file_error(gateway, machine):
    (machine.work / "plain").touch()
    files = f"{gateway.open()}/files"
    for method, path in [("GET", "absent"), ("GET", "."), ("GET", "plain/x"), ("PUT", "plain/x")]:
        response = gateway.request(method, files, params={"path": path})
        assert (response.status_code, response.json()["error"]) == (400, "FileError")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.1", "1.0"])
@pytest.mark.parametrize("mishap", ["removed", "rewritten", "session closed"])
def test_a_download_that_fails_halfway_does_not_look_complete(gateway, machine, mishap, version):
    session, big = gateway.open(), machine.work / "big"
    big.write_bytes(bytes(30 * MB))
    with begin_request(gateway, "GET", f"{session}/files?path=big", version=version) as client:
        response = http.client.HTTPResponse(client)
        response.begin()
        assert response.status == 200
        if mishap == "removed":
            big.unlink()
        elif mishap == "rewritten":  # every byte arrives, and only the check at the end can tell
            with big.open("r+b") as file:
                file.write(b"new")
        else:
            assert gateway.delete(session, timeout=20).status_code == 204
        with pytest.raises(http.client.IncompleteRead), response:
            response.read()


def test_a_client_that_leaves_cancels_its_download(gateway, machine):
    write(machine.home / "config.yaml", "audit: {enabled: true}")
    session, log = gateway.open(), machine.home / "logs/audit.jsonl"
    (machine.work / "big").write_bytes(bytes(30 * MB))
    with begin_request(gateway, "GET", f"{session}/files?path=big") as client:
        assert client.recv(12) == b"HTTP/1.1 200"
    wait_until(log.read_text)
    assert json.loads(log.read_text())["cancelled"]


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["client leaves", "session closed", "gateway stopped"])
def test_a_half_sent_file_replaces_nothing(gateway, machine, mishap):
    session, kept = gateway.open(), machine.work / "kept"
    kept.write_text("old")
    with begin_request(gateway, "PUT", f"{session}/files?path=kept", bytes(6 * MB), length=20 * MB) as client:
        wait_until(lambda: any(machine.work.glob(".hermes-part-*/data")))
        if mishap == "session closed":
            gateway.delete(session, timeout=20)
        elif mishap == "gateway stopped":
            gateway.process.terminate()
        if mishap != "client leaves":
            assert client.recv(12) == b"HTTP/1.1 409"
    if mishap == "client leaves":
        wait_until(lambda: not gateway.get(session).json()["busy"])
    wait_until(lambda: os.listdir(machine.work) == ["kept"])
    assert kept.read_text() == "old"
