"""Clients that stop reading or never come back, and a gateway that is killed."""

import http.client
import json
import time
from contextlib import contextmanager

import pytest

from tests.doors.wire import begin_request, wait_until_still
from tests.support.doors import serving, teardowns
from tests.support.machine import wait_until
from tests.support.processes import running, unique_sleep

pytestmark = pytest.mark.slow


@contextmanager
def stalled(gateway, machine, session, **options):
    """Yields the client of a command that is held up by it, and a sleep that lives as long as the command."""
    sleep, ticks = unique_sleep(), machine.work / "ticks"
    ticks.touch()
    command = f"{sleep} & while :; do printf '%0100000d' 0; echo >>ticks; done"
    body = json.dumps({"command": command, **options}).encode()
    with begin_request(gateway, "POST", f"{session}/stream", body) as client:
        wait_until_still(lambda: ticks.stat().st_size)
        yield client, sleep


@pytest.mark.parametrize("ending", ["timed_out", "cancelled"])
def test_a_client_that_stops_reading_holds_up_neither_the_end_nor_the_next_command(gateway, machine, ending):
    session = gateway.open()
    with stalled(gateway, machine, session, timeout=4 if ending == "timed_out" else 600) as (client, sleep):
        if ending == "cancelled":
            assert gateway.post(f"{session}/cancel").json() == {"cancelled": True}
        wait_until(lambda: not running(sleep) and not gateway.get(session).json()["busy"])
        assert gateway.run(session, "echo next")["output"] == "next\n"

        with http.client.HTTPResponse(client) as response:
            response.begin()
            *output, result = map(json.loads, response.read().splitlines())
    assert result[ending]
    assert sum(len(event["text"]) for event in output) == result["total_bytes"]


def test_a_client_that_stops_reading_does_not_hold_up_closing(gateway, machine):
    with stalled(gateway, machine, session := gateway.open()) as (_, sleep):
        assert gateway.delete(session, timeout=20).status_code == 204
        assert not running(sleep) and teardowns(machine) == 1


def test_a_client_that_stops_reading_does_not_hold_up_a_shutdown(machine, box, capfd):
    with serving(machine) as gateway, stalled(gateway, machine, gateway.open()) as (_, sleep):
        gateway.process.terminate()
        assert gateway.process.wait(20) == 0
        assert not running(sleep) and teardowns(machine) == 1
    assert capfd.readouterr().err == ""  # uvicorn complains when it has to give up on a request


def open_sessions(gateway):
    return {f"/api/sessions/{each['id']}" for each in gateway.get("/api/sessions").json()}


def test_abandoned_sessions_are_closed_and_make_room(machine, box):
    with serving(machine, "--max-sessions", "2", "--idle-seconds", "3") as gateway:
        gateway.run(gateway.open(), "true")
        gateway.open()
        assert gateway.post("/api/sessions").status_code == 429
        wait_until(lambda: not open_sessions(gateway) and teardowns(machine) == 1)
        gateway.open()


def test_a_session_in_use_is_not_idle(machine):
    with serving(machine, "--idle-seconds", "2") as gateway:
        with_job = gateway.open()
        gateway.post(f"{with_job}/jobs", json={"command": "until [ -e go ]; do sleep 0.1; done"})
        with gateway.events(with_command := gateway.open(), "sleep 600"):
            asked = gateway.open()
            for _ in range(2):
                abandoned = gateway.open()
                while abandoned in open_sessions(gateway):
                    assert gateway.get(asked).status_code == 200
                    time.sleep(0.1)
            assert open_sessions(gateway) == {with_job, with_command, asked}
        (machine.work / "go").touch()
        wait_until(lambda: not open_sessions(gateway))


@pytest.mark.parametrize("backend", ["local", "box"])
def test_a_killed_gateway_leaves_no_job_and_no_log(machine, box, backend):
    (scratch := machine.root / "tmp").mkdir()
    sleep, env = unique_sleep(), {"TMPDIR": str(scratch)}
    with serving(machine, env=env, cold=True) as gateway:
        gateway.post(f"{gateway.open(backend=backend)}/jobs", json={"command": f"echo hi; {sleep}"})
        wait_until(lambda: running(sleep) and any(scratch.glob(".hermes-jobs-*/*.out")))
        gateway.process.kill()
    assert machine.hermes("sandboxes", "prune", env=env).returncode == 0
    wait_until(lambda: not running(sleep) and not any(scratch.glob(".hermes-jobs-*")))
