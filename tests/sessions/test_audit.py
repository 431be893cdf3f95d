"""Nothing runs unrecorded."""

import json
import os
import subprocess
import sys

import pytest

from hermes_core import CommandRefused, ConfigError, open_session
from tests.support.machine import wait_until, write
from tests.support.processes import require_bwrap


@pytest.fixture
def log(machine):
    write(machine.home / "config.yaml", "audit: {enabled: true}")
    return machine.home / "logs" / "audit.jsonl"


def entries(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_each_kind_of_call_has_one_line(log, machine):
    with open_session() as session:
        session.run("exit 2")
        session.exec(["sh", "-c", "exit 3"])
        job = session.jobs.start("sleep 60")
        session.jobs.poll(job.id)
        session.jobs.kill(job.id)
        session.write_file("a b", "text")
        session.read_file("a b")
        session.download("a b", machine.root / "copy")
        session.upload(machine.root / "copy", "c")
        with pytest.raises(FileNotFoundError):
            session.read_file("nosuch")
        with pytest.raises(CommandRefused):
            session.write_file(machine.home / "config.yaml", "", approve=lambda request: False)
    lines = entries(log)
    assert [(line["command"], line["exit_code"]) for line in lines[:3]] == [
        ("exit 2", 2),
        ("sh -c 'exit 3'", 3),
        ("sleep 60", None),
    ]
    operations = ["kill_job", "write_file", "read_file", "download", "upload", "read_file", "write_file"]
    assert [line.get("operation") for line in lines] == [None] * 3 + operations
    assert all(line.keys() - {"operation"} == lines[0].keys() for line in lines)
    assert lines[4]["command"] == "cat > 'a b'" and "no such file" in lines[-2]["error"]
    assert lines[-1]["verdict"] == "refused" and (machine.home / "config.yaml").read_text()
    assert not any((machine.home / "terminal" / "audit").iterdir())


def test_a_command_whose_process_died_appears_when_the_next_session_opens(log, machine):
    command = "touch began; sleep 60"
    with subprocess.Popen(
        [sys.executable, "-m", "hermes_core", "run", command], stdin=subprocess.DEVNULL
    ) as process:
        wait_until((machine.work / "began").exists)
        open_session().close()
        assert entries(log) == [], "its process is alive"
        process.kill()
    open_session().close()
    open_session().close()
    (line,) = entries(log)
    assert (line["command"], line["exit_code"]) == (command, None) and "unknown" in line["error"]


def test_a_torn_line_does_not_swallow_the_next(log):
    write(log, '{"version": 1, "comm')
    with open_session() as session:
        session.run("true")
    assert json.loads(log.read_text().splitlines()[1])["command"] == "true"


def test_a_line_that_cannot_be_written_is_kept_and_nothing_more_runs_until_it_is(log, machine):
    with open_session() as session:
        result = session.run(f"rm {log}; ln -s /dev/full {log}")
        assert result.exit_code == 0 and "audit log" in result.notices[0]
        for call in (
            session.run,
            session.exec,
            session.jobs.start,
            lambda name: session.write_file("ran", ""),
        ):
            with pytest.raises(ConfigError, match="No space"):
                call("touch ran")
        log.unlink()
        session.run("true")
    assert [line["exit_code"] for line in entries(log)] == [0, 0] and not (machine.work / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("full", ["", "logs"])
def test_nothing_runs_on_a_full_disk(log, machine, full):
    require_bwrap()
    (disk := machine.home / full).mkdir(exist_ok=True)
    script = write(
        machine.root / "full.sh",
        f"""
        echo 'audit: {{enabled: true}}' >"$HERMES_HOME/config.yaml"
        "$PYTHON" -m hermes_core run true
        cat /dev/zero >{disk}/filler 2>/dev/null
        "$PYTHON" -m hermes_core run 'echo ran'
        """,
    )
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", disk, "sh", script]
    done = subprocess.run(small, env={**os.environ, "PYTHON": sys.executable}, capture_output=True, text=True)
    assert done.stdout == "" and "audit log" in done.stderr and done.returncode
