"""The tests' own machinery, where a fault would let other tests pass or go unrun."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support import warm
from tests.support.machine import REPO, wait_until, write
from tests.support.plugins import directory_plugin
from tests.support.processes import alive

LOOKS_AROUND = """
import atexit, json, os, sys
seen = [sys.argv[1:], sys.path, os.getcwd(), dict(os.environ), os.umask(0), sys.stdin.read()]
atexit.register(print, json.dumps(seen), file=sys.stderr)
def register(ctx): pass
"""


def test_a_warm_start_gives_a_command_all_that_a_cold_one_does(machine):
    directory_plugin(machine, "box", LOOKS_AROUND)
    words, options = ("run", "echo out; exit 3"), {"env": {"GIVEN": "a b"}, "input": "typed"}

    cold, started_warm = (machine.hermes(*words, cold=cold, **options) for cold in (True, False))

    assert (cold.returncode, cold.stdout) == (started_warm.returncode, started_warm.stdout) == (3, "out\n")
    assert json.loads(cold.stderr.splitlines()[-1]) == json.loads(started_warm.stderr.splitlines()[-1])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_reaches_a_command_that_was_started_warm(machine, number):
    directory_plugin(machine, "box", "import os, time; print(os.getpid(), flush=True); time.sleep(600)")
    argv = warm.command(["plugins", "show", "box"], os.environ)
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        pid = int(process.stdout.readline())
        process.send_signal(number)
        assert process.wait(60) == -number
    wait_until(lambda: not alive(pid))


def test_repeats_are_left_out_and_counted_but_every_test_keeps_a_case(machine):
    source = """
        import pytest
        @pytest.mark.parametrize("kind", ["stream_dash", "direct", "bare"])
        def test_one(shell, kind): pass
        @pytest.mark.parametrize("kind", ["stream_dash", "bare"])
        def test_two(shell, kind): pass
    """
    write(machine.work / "test_a.py", source)
    options = ["--collect-only", "-q", "-m", "not slow", "-p", "tests.support.slow", "-o", "markers=slow"]

    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        env={**os.environ, "PYTHONPATH": str(REPO)},
        capture_output=True,
        text=True,
    )

    lines = done.stdout.splitlines()
    assert lines[:3] == ["test_a.py::test_one[direct]", "test_a.py::test_two[stream_dash]", ""]
    assert lines[-1].startswith("Left to `make test-all`: 3 slow tests")
