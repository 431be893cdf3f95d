"""However a program ends, its sandbox stops and keeps its files, or the user is told."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import warnings
from contextlib import contextmanager

import pytest

from hermes_core import open_session
from tests.support.doors import mcp_client
from tests.support.machine import HERMES, wait_until
from tests.support.plugins import install_example

pytestmark = pytest.mark.slow

OPENING = """
import atexit, concurrent.futures, sys, threading
from hermes_core import open_session
session = open_session()
session.run("echo kept > ~/file")
session.exec("true")
print("ready", flush=True)
sys.stdin.read()
"""
ENDINGS = {
    "left open": "",
    "closed by atexit": "atexit.register(session.close)",
    "closed by a thread": """
threading.Thread(target=lambda: (threading.main_thread().join(), session.close())).start()
""",
}


@pytest.fixture(autouse=True)
def installed(machine, monkeypatch, service):
    install_example(machine, "sprites")
    monkeypatch.syspath_prepend(machine.site)
    yield
    for box in list(service.boxes):
        service.run(service.destroy(box))


@contextmanager
def started(machine, *argv):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environ = {**os.environ, "PYTHONPATH": str(machine.site)}
    with subprocess.Popen(argv, env=environ, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def script(machine, ending=""):
    """It goes on to its ending when its input is closed."""
    with started(machine, sys.executable, "-c", OPENING + ending) as process:
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        yield process


@contextmanager
def mcp_server(machine):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    command = {"name": "terminal", "arguments": {"command": "echo kept > ~/file"}}
    with started(machine, *HERMES, "mcp") as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": command},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                assert json.loads(server.stdout.readline())["id"] == message["id"]
        yield server


def assert_stopped_with_its_files(cloud, service):
    assert cloud.vendor.backend == "sprites" or not any(box.running for box in service.boxes)
    with open_session() as session:
        result = session.run("cat ~/file")
    assert (result.output, list(result.notices)) == ("kept\n", [])


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_script_that_ends_with_an_open_session_keeps_its_files(cloud, machine, service, ending):
    cloud.configure(machine.home)
    with script(machine, ENDINGS[ending]) as process:
        assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)
    assert_stopped_with_its_files(cloud, service)


def test_a_script_that_is_terminated_destroys_its_temporary_sandbox(cloud, machine, service):
    cloud.configure(machine.home, container_persistent=False)
    with script(machine) as process:
        process.terminate()
        assert (process.wait(120), process.stderr.read()) == (128 + signal.SIGTERM, "")
    assert not service.boxes


class TestDaytona:
    BACKENDS = ("daytona",)

    def test_the_client_is_not_closed_under_a_reader_that_lags(self, cloud, machine):
        lag = """
import time
from hermes_sdk.shell.stream import PumpedChannel
put = PumpedChannel._put
PumpedChannel._put = lambda *arguments: (put(*arguments), time.sleep(0.3))
session.run("true")
"""
        cloud.configure(machine.home)
        with script(machine, lag) as process:
            assert (process.communicate(timeout=120)[1], process.returncode) == ("", 0)


def test_a_script_that_can_no_longer_reach_its_shell_still_cleans_up(cloud, machine, service):
    cloud.configure(machine.home)
    with script(machine) as process:
        service.fail("stdin", "invalid")
        service.drop_connections()
        process.communicate(timeout=120)
    service.reset()
    assert_stopped_with_its_files(cloud, service)


def test_a_script_that_ends_leaves_a_shared_sandbox_running(cloud, machine, service):
    cloud.configure(machine.home)
    with open_session() as session:
        session.run("sleep 1000 &")
        with script(machine) as process:
            assert process.communicate(timeout=120)[1] == ""
        assert session.run("kill -0 $! && cat ~/file").output == "kept\n"


def test_a_clean_up_that_fails_at_exit_is_reported(cloud, machine, service):
    cloud.configure(machine.home, container_persistent=False)
    with script(machine) as process:
        service.fail("destroy", "invalid")
        assert "injected invalid" in process.communicate(timeout=120)[1]


def test_everything_works_on_a_thread_whose_event_loop_is_running(cloud, machine, service, provider):
    cloud.configure(machine.home)

    async def cell():
        with open_session() as session:
            session.run("echo kept > ~/file")
            assert session.exec("cat ~/file").stdout == b"kept\n"
        assert_stopped_with_its_files(cloud, service)
        [sandbox] = provider.list_sandboxes()
        provider.remove_sandbox(sandbox.task_id)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        asyncio.run(cell())
    assert not [str(each.message) for each in caught if issubclass(each.category, UserWarning)]
    assert not service.boxes


def test_a_terminated_mcp_server_stops_its_sandbox(cloud, machine, service):
    cloud.configure(machine.home)
    with mcp_server(machine) as server:
        server.terminate()
        assert (server.wait(120), server.stderr.read()) == (-signal.SIGTERM, "")
    assert_stopped_with_its_files(cloud, service)


def test_an_mcp_server_that_is_killed_without_warning_stops_its_sandbox(cloud, machine, service):
    cloud.configure(machine.home)
    with mcp_server(machine) as server:
        os.killpg(server.pid, signal.SIGKILL)
        assert server.stderr.read() == ""
    assert_stopped_with_its_files(cloud, service)


class TestModal:
    BACKENDS = ("modal",)

    def test_a_snapshot_outlasts_the_patience_of_the_mcp_client(self, cloud, machine, service):
        cloud.configure(machine.home)
        service.holds_snapshots = True

        async def use():
            async with mcp_client(machine) as client:
                await client.call_tool("terminal", {"command": "echo kept > ~/file"})

        asyncio.run(use())
        service.holds_snapshots = False
        wait_until(lambda: not service.boxes, 60)
        assert_stopped_with_its_files(cloud, service)

    def test_files_that_no_snapshot_saved_are_announced_as_lost_once(self, create, service, task):
        create(persistent=True).disconnect()
        service.vanish(task)
        second = create(persistent=True)
        assert "its files are lost" in " ".join(second.execute("true")["notices"])
        second.cleanup()
        assert not create(persistent=True).execute("true")["notices"]

    def test_pruning_does_not_hide_a_loss(self, cloud, machine, service):
        cloud.configure(machine.home)
        with open_session() as session:
            session.run("true")
        with script(machine):
            pass
        service.vanish(service.boxes[0].name)
        assert "without a final snapshot" in machine.hermes("sandboxes", "prune").stderr
