"""A session does several things at once, and every wait can be given up."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core import Cancelled, CommandRefused, InputError, Unsupported, open_session
from hermes_core.sessions.stored.claims import Claim
from tests.support.machine import wait_until, write
from tests.support.plugins import directory_plugin, provider_source
from tests.support.processes import require_bwrap
from tests.support.recording import Box


@pytest.fixture
def pool():
    with ThreadPoolExecutor(16) as threads:
        yield threads


def start_sleeping(session, pool):
    printed = threading.Event()
    running = pool.submit(session.run, "echo; sleep 60", on_output=lambda _: printed.set())
    assert printed.wait(30)
    return running


def after(seconds):
    event = threading.Event()
    threading.Timer(seconds, event.set).start()
    return event


@pytest.mark.parametrize("backend", ["local", "box"])
def test_processes_files_and_jobs_do_not_wait_for_the_command(machine, pool, backend):
    Box(machine)
    with open_session(backend) as session:
        session.run("greet() { echo hello $name; }; name=you")
        sleeping = start_sleeping(session, pool)
        session.write_file("f", "text")
        job = session.jobs.start("greet; sleep 60")
        wait_until(lambda: session.jobs.read(job.id).text == "hello you\n")
        assert (session.exec(["cat", "f"]).stdout, session.read_file("f")) == (b"text", b"text")
        assert session.jobs.wait(job.id, 0.1).running and session.jobs.kill(job.id).killed
        assert session.busy and not sleeping.done()
    assert sleeping.result().cancelled


@pytest.mark.parametrize("bare", [False, True])
def test_exec_takes_words_as_they_are_and_masks_credentials(machine, monkeypatch, bare):
    Box(machine, bare=bare, strip_env_keys={"BOX_TOKEN"})
    monkeypatch.setenv("BOX_TOKEN", secret := "tok-1234567890abc")
    with open_session() as session:
        words = ["a b", "$HOME", "", "*", "\n'"]
        done = session.exec(["printf", "[%s]", *words])
        assert (done.stdout.decode(), done.backend) == ("".join(f"[{word}]" for word in words), "box")
        done = session.exec('echo "${BOX_TOKEN-none}"; tee /dev/stderr', stdin=b"\xff" + secret.encode())
        assert (
            done.stdout == b"none\n" + done.stderr and done.stderr == b"\xff" + session.mask(secret).encode()
        )
        assert session.exec(["no-such-program"]).exit_code == 127


@pytest.mark.parametrize("command", [[], [""], ["-c"], ["echo", 1], b"echo", None, ["a\0b"]])
def test_exec_refuses_what_is_no_command(command):
    with open_session() as session, pytest.raises(InputError):
        session.exec(command)


@pytest.mark.parametrize("command", [["rm", "-r", "nosuch"], "rm -r nosuch", ["sh", "-c", "rm -r nosuch"]])
def test_policy_applies_to_a_process(command):
    with open_session() as session:
        with pytest.raises(CommandRefused):
            session.exec(command)
        assert b"nosuch" in session.exec(command, approve=lambda request: True).stderr


def test_a_sandbox_that_cannot_switch_users_says_so_and_runs_nothing(machine):
    require_bwrap()
    prefix = ["bwrap", "--unshare-user", "--uid", "1000", "--dev-bind", "/", "/"]
    source = provider_source("jail").replace("prefix=prefix", f"prefix={prefix}")
    directory_plugin(machine, "jail", source)
    with open_session("jail") as session, pytest.raises(Unsupported, match="jail backend"):
        session.exec(["touch", machine.work / "ran"], user="nobody")
    assert not (machine.work / "ran").exists()


def test_where_calls_take_turns_each_wait_honours_its_deadline_and_its_cancel(machine, pool):
    box = Box(machine, bare=True)
    with open_session() as session:
        job = session.jobs.start("sleep 60")
        sleeping = pool.submit(session.run, "touch began && x=1 sleep 60")
        wait_until(lambda: (box.disks()[0] / "began").exists())
        assert session.jobs.wait(job.id, 0.2).running
        assert session.exec("touch ran", cancel=after(0.1)).cancelled
        for call in (
            lambda cancel: session.write_file("ran", "", cancel=cancel),
            lambda cancel: session.jobs.start("touch ran", cancel=cancel),
            lambda cancel: session.jobs.kill(job.id, cancel=cancel),
            lambda cancel: session.jobs.list(cancel=cancel),
        ):
            with pytest.raises(Cancelled):
                call(after(0.1))
        assert not sleeping.done()
        session.cancel()
        assert sleeping.result().cancelled and session.jobs.poll(job.id).running
        assert not (box.disks()[0] / "ran").exists()


def test_busy_and_cancel_see_jobs_and_processes(pool):
    with open_session() as session:
        job = session.jobs.start("sleep 60")
        assert not session.busy
        waiting = pool.submit(session.jobs.wait, job.id)
        wait_until(lambda: session.busy)
        running = pool.submit(session.exec, "touch began; sleep 60")
        wait_until(lambda: session.exec("test -e began").exit_code == 0)
        session.cancel()
        assert isinstance(waiting.exception(), Cancelled) and running.result().cancelled
        assert not session.busy and session.jobs.poll(job.id).running


def test_a_cancel_does_not_wait_for_the_sandbox_to_be_created(machine):
    gate = machine.root / "gate"
    wait = f"while not os.path.exists({str(gate)!r}): time.sleep(0.02)\n        return StreamEnvironment"
    directory_plugin(
        machine,
        "slow",
        "import os, time\n" + provider_source("slow").replace("return StreamEnvironment", wait),
    )
    with open_session("slow") as session:
        assert session.run("echo first >log", cancel=after(0.1)).cancelled
        with pytest.raises(Cancelled):
            session.read_file("log", cancel=after(0.1))
        gate.touch()
        assert session.run("echo second >>log; cat log").output == "second\n"


def test_a_cancel_does_not_wait_for_another_process_to_release_the_sandbox(machine):
    box = Box(machine)
    with open_session() as session:
        session.run("true")
    with open_session() as session:
        with Claim(machine.home, "box", box.disks()[0].name).alone():
            assert session.run("true", cancel=after(0.1)).cancelled
        assert session.run("true").exit_code == 0


def test_a_callback_that_blocks_holds_up_neither_the_timeout_nor_a_close(machine, pool):
    release, ticks = threading.Event(), machine.work / "ticks"
    command = "seq 1000000 & while :; do echo >>ticks; sleep 0.05; done"

    def has_stopped():
        before = ticks.stat().st_size
        time.sleep(0.3)
        return ticks.stat().st_size == before

    for timeout, code in ((0.5, 124), (60, 130)):
        ticks.unlink(missing_ok=True)
        release.clear()
        with open_session() as session:
            running = pool.submit(session.run, command, timeout, on_output=lambda _: release.wait(60))
            wait_until(ticks.exists)
            if code == 130:
                session.close()
            wait_until(has_stopped)
            release.set()
            assert running.result().exit_code == code


@pytest.mark.slow
def test_threads_that_start_the_first_jobs_together_find_them_all(pool):
    for _ in range(5):
        with open_session() as session:
            together = threading.Barrier(4)

            def start(number, session=session, together=together):
                together.wait()
                return session.jobs.start(f"exit {number}").id

            assert [session.jobs.wait(id).exit_code for id in pool.map(start, range(4))] == [0, 1, 2, 3]


def test_a_replacement_waits_for_the_running_command(machine, pool):
    box = Box(machine)
    with open_session() as session:
        running = pool.submit(session.run, "touch began; until [ -e go ]; do sleep 0.02; done; echo done")
        wait_until(lambda: box.disks() and (box.disks()[0] / "began").exists())
        machine.hermes("config", "set", "terminal.container_persistent", "false")
        session.reload()
        later = pool.submit(session.exec, "true")
        time.sleep(0.2)
        assert not box.events("cleanup")
        (box.disks()[0] / "go").touch()
        assert running.result().output == "done\n" and "settings changed" in later.result().notices[0]


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
def test_a_close_in_the_middle_of_a_write_leaves_nothing(machine, pool, bare):
    box, (source, sink) = Box(machine, bare=bare), os.pipe()
    with open_session() as session, open(source, "rb") as reader, open(sink, "wb") as writer:
        writing = pool.submit(session.write_file, "f", reader)
        writer.write(bytes(4 << 20))
        wait_until(
            lambda: [path for path in box.root.glob("disks/*/.hermes-part-*/data") if path.stat().st_size]
        )
        session.close()
        assert not any(box.disks()[0].iterdir())
        writer.close()
        assert isinstance(writing.exception(), Cancelled)


def test_a_file_call_is_judged_by_its_whole_path_too(machine):
    write(machine.work / "keys" / "a", "secret")
    with open_session(overlay={"approvals.deny": [f"cat {machine.work}/keys/*"]}) as session:
        for path in ("keys/a", "./keys/../keys/a"):
            with pytest.raises(CommandRefused):
                session.read_file(path, approve=lambda request: True)
