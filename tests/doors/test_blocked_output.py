"""A reader that takes nothing holds up neither a timeout nor a signal."""

import fcntl
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.support.machine import HERMES, wait_until
from tests.support.processes import running, unique_sleep

pytestmark = pytest.mark.slow


@contextmanager
def blocked(*arguments, script=""):
    """`hermes`, and the reading end of its output, which is a pipe that is full from the start."""
    reader, writer = os.pipe()
    os.write(writer, b"." * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    environ = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with (
        subprocess.Popen(
            [*HERMES, *arguments], env=environ, stdin=subprocess.PIPE, stdout=writer, stderr=writer
        ) as process,
        open(reader, "rb") as output,
    ):
        os.close(writer)
        process.stdin.write(script.encode())
        process.stdin.close()
        try:
            yield process, output
        finally:
            process.kill()


def waits_to_write(process):
    with suppress(OSError), open(f"/proc/{process.pid}/wchan") as place:
        return "pipe_write" in place.read()


def test_a_timeout_stops_a_command_whose_output_nobody_reads(machine):
    sleep = unique_sleep()
    with blocked("run", "--timeout", "2", f"seq 1000000 & {sleep}; touch late") as (process, output):
        wait_until(lambda: running(sleep))
        wait_until(lambda: not running(sleep))
        assert b"timed out" in output.read()
        assert process.wait(30) == 124
    assert not (machine.work / "late").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    ("arguments", "script"),
    [
        (["run", "seq 1000000; SLEEP"], ""),
        (["run", "--json", "true"], ""),
        (["run", "--timeout", "0.1", "SLEEP"], ""),
        (["shell"], "echo hi; SLEEP\n"),
    ],
    ids=["output", "json", "warning", "shell"],
)
def test_a_signal_ends_hermes_while_its_output_is_blocked(arguments, script, number):
    sleep = unique_sleep()
    arguments = [each.replace("SLEEP", sleep) for each in arguments]
    with blocked(*arguments, script=script.replace("SLEEP", sleep)) as (process, _):
        wait_until(lambda: waits_to_write(process))
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert not running(sleep)
