"""How often a call waits for the sandbox's answer, and what must hold although it no longer waits more."""

import io
import os
import signal

import pytest

from hermes_core import open_session
from hermes_sdk import BackendError, ConnectionLost, FileError
from hermes_sdk.processes import multiplexed
from hermes_sdk.shell.live import supervisor, turn
from tests.support.link import LINK, install_far_backends
from tests.support.machine import wait_until, write
from tests.support.processes import alive
from tests.support.shells import make_environment


@pytest.fixture(params=["far-parallel", "far-single"])
def session(request, machine, monkeypatch):
    # On a busy machine a pipe closes late, and its last word would be counted for the next call.
    for module in (turn, multiplexed):
        monkeypatch.setattr(module, "_RELEASE_SECONDS", 60)
    install_far_backends(machine)
    with open_session(request.param) as session:
        yield session


def counted(call, *args, **options):
    """The round trips, and the call's value."""
    values = []
    return LINK.count(lambda: values.append(call(*args, **options))), values[0]


def run(session, command, **options):
    trips, result = counted(session.run, command, **options)
    return trips, result.output


def test_the_first_command_takes_two_trips_and_later_ones_take_one(session):
    assert run(session, "cat", stdin="first") == (2, "first")
    assert run(session, "echo plain") == (1, "plain\n")
    assert run(session, "cd /usr; f() { echo $PWD; }; f") == (1, "/usr\n")
    assert run(session, "cat; echo $A", stdin=b"input ", cwd="/", env={"A": "a"}) == (1, "input a\n")
    assert run(session, "wc -c", stdin="") == (1, "0\n")


def test_a_new_shell_gets_its_state_in_the_trip_of_the_next_command(session):
    session.run("cd /usr; kept=1; exit 3")
    assert run(session, "echo $? $PWD $kept") == (1, "3 /usr 1\n")
    assert session.run("sleep 60", timeout=0.1).timed_out
    assert run(session, "cat; echo $kept", stdin="input ") == (1, "input 1\n")


def test_processes_and_small_files_take_one_trip(session):
    assert counted(session.exec, ["true"])[0] == 2
    trips, done = counted(session.exec, ["cat"], stdin="input")
    assert (trips, done.stdout) == (1, b"input")
    assert counted(session.write_file, "new/note", "text")[0] == 1
    assert counted(session.read_file, "new/note") == (1, b"text")
    assert counted(session.file_size, "new/note") == (1, 4)
    assert counted(session.is_directory, "new") == (1, True)


@pytest.mark.parametrize("tty", [False, True])
def test_a_poll_and_a_jobs_output_take_one_trip(session, tty):
    job = session.jobs.start("printf output; sleep 600", tty=tty).id
    assert session.jobs.wait(job, 60, pattern="output").matched
    trips, info = counted(session.jobs.poll, job)
    assert (trips, info.running) == (1, True)
    assert counted(session.jobs.read, job, 3) == (1, ("put", 6))


@pytest.mark.slow
@pytest.mark.parametrize("stdin", [False, True])
def test_more_output_than_one_trip_carries_is_read_whole(session, stdin):
    printed = "".join(f"{number}\n" for number in range(1, 300_001))
    job = session.jobs.start("seq 300000; sleep 600", stdin=stdin).id
    wait_until(lambda: session.jobs.poll(job).output_bytes == len(printed), 120)
    assert session.jobs.read(job, 5, 10**7) == (printed[5:], len(printed))
    assert session.jobs.read(job, 10**30) == ("", 10**30)


def test_a_missing_start_directory_runs_nothing_and_the_command_can_be_repeated(machine):
    shell, missing = make_environment("relayed", machine), machine.work / "missing"
    shell.cwd = str(missing)
    command = f"cat >>{machine.root}/ran; pwd"
    with pytest.raises(FileError, match="did not run"):
        shell.execute(command, stdin_data="first")
    assert not (machine.root / "ran").exists()
    missing.mkdir()
    assert shell.execute(command, stdin_data="second")["output"] == f"{missing}\n"
    assert (machine.root / "ran").read_text() == "second"
    shell.cleanup()


@pytest.mark.parametrize("kind", ["relayed", "second_relayed"])
@pytest.mark.parametrize("source", [b"small", bytes(300_000), io.BytesIO], ids=["small", "large", "file"])
def test_a_command_that_met_a_dead_shell_is_sent_again_with_all_its_input(run_unwarned, source):
    stdin = io.BytesIO(b"file") if source is io.BytesIO else source
    size = 4 if source is io.BytesIO else len(source)
    assert run_unwarned("echo ran >>log; wc -c; cat log", stdin_data=stdin) == f"{size}\nran\n"


@pytest.fixture
def run_unwarned(shell, monkeypatch):
    """Runs a command whose worker dies after the host has last looked."""
    worker, request = int(shell.execute("echo $$")["output"]), supervisor.Supervisor.request

    def kill_first(self, *args, **options):
        monkeypatch.setattr(supervisor.Supervisor, "request", request)
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: not alive(worker))
        request(self, *args, **options)

    monkeypatch.setattr(supervisor.Supervisor, "request", kill_first)
    return lambda command, **options: shell.execute(command, **options)["output"]


@pytest.mark.parametrize("kind", ["relayed", "second_relayed"])
def test_a_first_command_that_is_killed_leaves_the_start_directory_and_no_state(shell, machine):
    result = shell.execute("cd /usr; lost=1; kill -9 $$")
    assert (result["exit_code"], result["cwd"]) == (137, str(machine.work))
    assert shell.execute("echo $PWD $lost")["output"] == f"{machine.work}\n"


@pytest.mark.parametrize("kind", ["relayed", "second_relayed"])
def test_state_outlives_shells_that_die_in_their_first_command(shell):
    for command in ("kept=1; f() { echo $kept; }; exit", "kill -9 $$", "kill -9 $$"):
        shell.execute(command)
    assert shell.execute("f")["output"] == "1\n"


def test_a_shell_that_cannot_start_says_that_the_command_did_not_run(machine, monkeypatch):
    monkeypatch.setenv("BASH_ENV", str(write(machine.root / "env", "exit 5")))
    shell = make_environment("second_relayed", machine)
    with pytest.raises(BackendError, match="did not run"):
        shell.execute("touch ran")
    assert not (machine.work / "ran").exists()
    shell.cleanup()


@pytest.mark.parametrize("kind", ["second_relayed"])
def test_a_connection_lost_in_the_first_command_is_not_taken_for_one_that_never_ran(shell, machine):
    with pytest.raises(ConnectionLost, match="may have run"):
        shell.execute("echo once >>log; read -r _ _ _ above _ </proc/$PPID/stat; kill $above; sleep 60")
    assert (machine.work / "log").read_text() == "once\n"


@pytest.mark.parametrize("kind", ["second_relayed"])
def test_a_large_request_after_an_exit_gets_past_a_flooding_job(shell):
    shell.execute("yes & exit")
    assert shell.execute(f"echo {'x' * 500_000} | wc -c")["output"] == "500001\n"
