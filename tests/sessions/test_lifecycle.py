import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from hermes_core import BackendError, PluginError, open_session
from tests.support.machine import HERMES, wait_until, write
from tests.support.processes import parent_of, processes_with, running, unique_sleep
from tests.support.recording import Box

DISPOSABLE = {"terminal": "container_persistent: false", "session_isolated_when_nonpersistent": True}
BRIEF = {"terminal.lifetime_seconds": 1}


@pytest.fixture
def start():
    """Starts `hermes run` on a long command, and returns once that runs."""
    processes = []

    def start():
        sleep = unique_sleep()
        processes.append(subprocess.Popen([*HERMES, "run", sleep], stdin=subprocess.DEVNULL))
        wait_until(lambda: running(sleep), 60)
        return processes[-1], sleep

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_a_sandbox_is_created_on_first_use_and_cleaned_up_once(machine):
    box = Box(machine)
    with open_session() as session:
        assert not box.events("create")
        session.run("true")
        session.write_file("f", b"")
    session.close()
    assert (len(box.events("create")), len(box.events("cleanup"))) == (1, 1)
    with pytest.raises(BackendError, match="closed"):
        session.run("true")


@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_the_command_and_cleans_up(machine, start, number, code):
    box = Box(machine, **DISPOSABLE)
    process, sleep = start()
    process.send_signal(number)
    assert process.wait(60) == code
    assert not running(sleep) and not box.disks()


@pytest.mark.slow
def test_closing_spares_a_sandbox_that_another_process_uses(machine, start):
    box = Box(machine, "container_persistent: false")
    process, sleep = start()
    with open_session() as session:
        session.run("true")
    assert running(sleep) and not box.events("cleanup")
    process.terminate()
    process.wait(60)
    assert len(box.events("cleanup")) == 1


def test_every_bare_environment_is_cleaned_up_when_the_last_session_closes(machine):
    box = Box(machine, bare=True)
    with open_session() as first:
        first.run("true")
        with open_session() as second:
            second.run("true")
        assert not box.events("cleanup")
    assert len(box.events("cleanup")) == 2


@pytest.mark.slow
def test_prune_removes_what_a_crash_left_and_nothing_else(machine, start):
    box = Box(machine, **DISPOSABLE)
    crashed, sleep = start()
    (left,) = box.disks()
    start()
    (box.root / "disks" / "somebody-elses").mkdir()
    crashed.kill()
    crashed.wait()
    wait_until(lambda: not running(sleep))
    rows = json.loads(machine.hermes("sandboxes", "list", "--json").stdout)
    assert {row["task_id"] == left.name: row["status"] for row in rows} == {
        True: "abandoned",
        False: "in use",
    }
    assert machine.hermes("sandboxes", "prune").stdout == f"Removed {left.name} (box).\n"
    assert len(box.disks()) == 2 and not left.exists()
    assert len(list((machine.home / "terminal" / "sandboxes").iterdir())) == 1
    for name, why in ((box.disks()[0].name, "in use"), ("somebody-elses", "no sandbox")):
        done = machine.hermes("sandboxes", "remove", name)
        assert done.returncode == 1 and why in done.stderr


@pytest.mark.slow
def test_prune_stops_a_persistent_sandbox_and_only_remove_destroys_it(machine, start):
    box = Box(machine)
    crashed, _ = start()
    crashed.kill()
    crashed.wait()
    assert machine.hermes("sandboxes", "prune").stdout.startswith("Stopped")
    assert box.events("cleanup") and "kept" in machine.hermes("sandboxes", "list").stdout
    assert machine.hermes("sandboxes", "remove", box.disks()[0].name).returncode == 0
    assert not box.disks()


def test_an_idle_sandbox_is_reaped_and_the_shell_comes_back(machine):
    box = Box(machine)
    with open_session(overlay=BRIEF) as session:
        session.run("mkdir d; cd d; plain=1; f() { echo $plain; }")
        job = session.jobs.start("echo done; exit 4")
        wait_until(lambda: box.events("cleanup"))
        assert (session.jobs.poll(job.id).exit_code, session.jobs.read(job.id).text) == (4, "done\n")
        result = session.run("f; basename $PWD")
        assert result.output == "1\nd\n" and "idle" in result.notices[0]


@pytest.mark.slow
@pytest.mark.parametrize("pending", ["command", "job", "ampersand", "approval"])
def test_a_sandbox_with_something_pending_is_not_reaped(machine, pending):
    box = Box(machine, skip_container_guards=False)
    with open_session(overlay=BRIEF, approve=lambda request: time.sleep(2.5) or True) as session:
        session.run({"command": "sleep 2.5", "ampersand": "sleep 99 &"}.get(pending, "mkdir d"))
        if pending == "approval":
            session.run("rm -r d")
        elif pending != "command":
            if pending == "job":
                session.jobs.start("sleep 99")
            time.sleep(2.5)
        assert not box.events("cleanup")


@pytest.mark.slow
def test_the_local_shell_is_never_reaped():
    with open_session(overlay=BRIEF) as session:
        pid = session.run("echo $$").output
        time.sleep(1.5)
        assert session.run("echo $$").output == pid


def test_a_sandbox_that_died_is_recreated_with_a_notice(machine):
    box = Box(machine)
    with open_session() as session:
        supervisor = parent_of(int(session.run("echo $PPID").output))
        shutil.rmtree(disk := box.disks()[0])
        os.kill(parent_of(supervisor), signal.SIGKILL)
        # Until the last of the shell's processes has gone, a command may have reached it.
        wait_until(lambda: not processes_with("environ", f"HOME={disk} "))
        result = session.run("echo 2")
    assert result.output == "2\n" and "state was lost" in result.notices[0]
    assert len(box.events("create")) == 2


def test_a_reload_moves_commands_to_a_newly_pinned_backend_or_stops_them(machine):
    box = Box(machine)
    with open_session("local") as session:
        session.run("true")
        write(machine.managed / "config.yaml", "terminal: {backend: box}")
        session.reload()
        assert session.run("true").backend == "box" and box.events("create")
        write(machine.managed / "config.yaml", "terminal: {backend: missing}")
        with pytest.raises(PluginError):
            session.reload()
        assert session.closed
