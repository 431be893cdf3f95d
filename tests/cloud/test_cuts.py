"""Services cut long connections, whether or not anything is wrong."""

import json
import random

import pytest

from hermes_sdk import ConnectionLost
from tests.cloud.test_failures import run_while
from tests.support.machine import wait_until

BACKENDS = ("modal", "daytona", "vercel_sandbox")
STREAM_CLOSED = {"stream": "error", "data": {"code": "sandbox_stream_closed", "message": "closed"}}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("hermes_sdk.cloud.stream.LONGEST_PAUSE", 0.05)


def run_through_cuts(environment, service, task, cut, times):
    box = service.box(task)

    def cut_repeatedly():
        for _ in range(times):
            before = service.requests["output"]
            cut()
            wait_until(lambda before=before: service.requests["output"] > before, 60)
        (box.root / "root/go").touch()

    environment.timeout = 180
    result = run_while(environment, box, cut_repeatedly)
    assert (result["output"], result["notices"]) == ("done\n", [])
    assert environment.execute("cat ~/runs")["output"] == "run\n"


def test_a_quiet_command_outlives_any_number_of_cuts(create, service, task):
    run_through_cuts(create(), service, task, service.drop_connections, times=14)


def test_output_that_never_comes_back_is_an_error(create, service, task, monkeypatch):
    monkeypatch.setattr("hermes_sdk.cloud.stream.PATIENCE_SECONDS", 0)
    monkeypatch.setattr("hermes_sdk.cloud.stream.HELD_SECONDS", 1000)

    def break_down():
        service.fail("output", "outage")
        service.drop_connections()

    with pytest.raises(ConnectionLost):
        run_while(create(), service.box(task), break_down)


class TestVercel:
    BACKENDS = ("vercel_sandbox",)

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "last_words",
        [b"", b'{"stream": "std', json.dumps(STREAM_CLOSED).encode() + b"\n"],
        ids=["cleanly", "within a record", "with an error"],
    )
    def test_a_log_that_ends_before_its_command_is_followed_again(self, create, service, task, last_words):
        run_through_cuts(create(), service, task, lambda: service.end_logs(last_words), times=5)

    @pytest.mark.slow
    def test_a_reconnect_does_not_repeat_the_whole_history(self, create, service, task, monkeypatch):
        monkeypatch.setattr("hermes_core.backends.vercel.relay.READS_PER_PIECE", 16)
        environment = create()
        environment.execute("head -c 4000000 /dev/zero", max_output=100)
        service.log_bytes = 0
        run_through_cuts(environment, service, task, service.drop_connections, times=1)
        assert service.log_bytes < 1_000_000

    def test_output_that_is_cut_on_its_way_arrives_whole(self, create, service, task, monkeypatch):
        monkeypatch.setattr("hermes_core.backends.vercel.relay.READS_PER_PIECE", 7)
        environment, data, received = create(), random.Random(1).randbytes(1_000_000), []
        (service.box(task).root / "root/data").write_bytes(data)

        def receive(piece):
            received.append(piece)
            if len(received) % 5 == 0:
                service.end_logs()

        environment.execute("cat ~/data", timeout=180, on_output=receive)
        assert b"".join(received) == data

    def test_a_piece_that_may_have_started_is_not_started_twice(self, create, service, monkeypatch):
        monkeypatch.setattr("hermes_core.backends.vercel.relay.READS_PER_PIECE", 16)
        environment = create()
        environment.execute("true")
        service.fail("exec", "outage", times=1, applied=True)
        with pytest.raises(ConnectionLost):
            environment.execute("head -c 4000000 /dev/zero")
        assert environment.execute("echo ok")["output"] == "ok\n"
