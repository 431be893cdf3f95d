"""Processes beside the shell, over each way of reaching a sandbox."""

import io
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_sdk import ConnectionLost, FileError, InputError, StreamEnvironment
from hermes_sdk.environment import runtime_of
from hermes_sdk.files import Files
from hermes_sdk.shell.request import Request
from tests.support.machine import wait_until
from tests.support.processes import alive, kill
from tests.support.shells import BESIDE, EVERY_KIND, LIVE

AT_ONCE = [*LIVE, *BESIDE, "second_relayed_no_perl"]
IN_TURNS = [kind for kind in EVERY_KIND if kind not in AT_ONCE]
every_kind = pytest.mark.parametrize("kind", EVERY_KIND)


def process(shell, script, timeout=60, user=None, **options):
    return runtime_of(shell).exec(Request.checked(script, timeout, **options).as_process(user))


def pid_in(path):
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
    return int(path.read_text())


@pytest.fixture
def pool():
    with ThreadPoolExecutor(24) as threads:
        yield threads


@pytest.fixture
def foreground(shell, machine, pool):
    """A command that runs until the test ends."""
    cancel = threading.Event()
    running = pool.submit(shell.execute, "echo $$ >foreground; sleep 60", cancel=cancel)
    pid_in(machine.work / "foreground")
    yield running
    cancel.set()
    assert running.result()["cancelled"]


@every_kind
def test_the_streams_stay_apart_and_every_byte_arrives(shell):
    data = random.Random(1).randbytes(400_000)
    done = process(shell, "cat; printf 'a\\0\\377' >&2; exit 3", stdin=data)
    assert (done.stdout, done.stderr, done.exit_code, done.truncated) == (data, b"a\0\xff", 3, False)
    assert process(shell, "cat", stdin=io.BytesIO(b"file")).stdout == b"file"
    assert process(shell, "cat; exit 124").timed_out is False


@every_kind
def test_a_process_starts_with_the_shells_directory_and_exports_and_changes_neither(shell, run, machine):
    assert process(shell, "pwd").stdout.decode() == f"{machine.work}\n"
    run("cd /usr; export A='1 2'; plain=x; (exit 5)")
    assert process(shell, 'echo "$PWD $A $B ${plain-none}"; cd /; export A=3', env={"B": "b"}).stdout == (
        b"/usr 1 2 b none\n"
    )
    assert process(shell, "pwd", cwd="bin").stdout == b"/usr/bin\n"
    assert run('echo "$? $PWD $A ${B-none}"') == ("5 /usr 1 2 none\n", 0)
    with pytest.raises(FileNotFoundError, match="nosuch"):
        process(shell, "true", cwd="nosuch")


@every_kind
@pytest.mark.usefixtures("short_grace")
def test_a_timeout_ends_the_whole_tree_and_keeps_what_was_printed(shell, machine):
    script = "echo out; echo err >&2; trap '' TERM; (setsid sleep 60 & echo $! >orphan); sleep 60"
    done = process(shell, script, 1.5)
    assert (done.stdout, done.stderr[:4], done.exit_code, done.timed_out) == (b"out\n", b"err\n", 124, True)
    orphan = pid_in(machine.work / "orphan")
    wait_until(lambda: not alive(orphan))


@every_kind
def test_a_cancel_and_a_clean_up_end_a_process(shell, machine, pool):
    cancel = threading.Event()
    for name, stop in (("first", cancel.set), ("second", shell.cleanup)):
        script = f"echo $$ >{name}; exec sleep 60"
        running = pool.submit(process, shell, script, cancel=cancel if name == "first" else None)
        pid = pid_in(machine.work / name)
        stop()
        assert (running.result().exit_code, running.result().cancelled) == (130, True)
        wait_until(lambda pid=pid: not alive(pid))


@every_kind
def test_a_daemon_outlives_its_process_but_not_the_environment(shell):
    pid = int(process(shell, "sleep 60 & echo $!").stdout)
    assert process(shell, "true").exit_code == 0 and alive(pid)
    assert shell.has_background_processes()
    shell.cleanup()
    wait_until(lambda: not alive(pid))


@every_kind
def test_long_output_keeps_its_head_and_tail_on_each_stream(shell):
    done = process(shell, "seq 100000; seq 3 >&2", max_output=100)
    assert done.truncated and done.stderr == b"1\n2\n3\n"
    assert done.stdout.startswith(b"1\n2\n") and done.stdout.endswith(b"99999\n100000\n")


@pytest.mark.parametrize("kind", AT_ONCE)
def test_processes_wait_neither_for_the_shell_nor_for_each_other(shell, foreground, pool):
    # None of them ends before all have begun.
    script = "touch at-{0}; until set -- at-*; [ $# = 8 ]; do sleep 0.05; done; echo {0}; echo e{0} >&2"
    results = pool.map(lambda number: process(shell, script.format(number), 40), range(8))
    assert [(r.stdout, r.stderr) for r in results] == [(b"%d\n" % n, b"e%d\n" % n) for n in range(8)]
    assert not foreground.done() and not runtime_of(shell).takes_turns()


@pytest.mark.parametrize("kind", IN_TURNS)
def test_a_process_that_waits_for_its_turn_can_be_cancelled_and_never_runs(shell, foreground, machine):
    cancel = threading.Event()
    threading.Timer(0.2, cancel.set).start()
    assert process(shell, "touch ran", cancel=cancel).cancelled
    assert runtime_of(shell).takes_turns() and not foreground.done()
    assert not (machine.work / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_a_process_that_neither_reads_nor_ends_holds_up_no_other(shell, pool):
    cancel = threading.Event()
    deaf = pool.submit(process, shell, "sleep 60", stdin=bytes(30_000_000), cancel=cancel)
    loud = pool.submit(process, shell, "yes", cancel=cancel)
    assert all(process(shell, "cat", stdin="x").stdout == b"x" for _ in range(20))
    assert shell.execute("echo y")["output"] == "y\n"
    cancel.set()
    assert deaf.result().cancelled and loud.result().cancelled


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_input_that_fails_half_way_is_not_taken_for_the_whole(shell, machine):
    class Broken(io.RawIOBase):
        def read(self, size):
            raise OSError("the disk failed")

    with pytest.raises(FileError, match="the disk failed"):
        process(shell, "cat && touch whole", stdin=Broken())
    assert not (machine.work / "whole").exists()


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_a_killed_multiplexer_is_an_error_and_the_next_process_cleans_up(shell, machine, pool):
    multiplexer = int(process(shell, "echo $PPID").stdout)
    running = pool.submit(process, shell, "echo $$ >pid; exec sleep 60")
    pid = pid_in(machine.work / "pid")
    kill(multiplexer)
    with pytest.raises(ConnectionLost) as lost:
        running.result()
    done = process(shell, "echo again")
    assert lost.value.may_have_run and done.stdout == b"again\n" and "opened again" in done.notices[0]
    wait_until(lambda: not alive(pid))


def test_an_undeclared_backend_is_started_once(machine):
    class Counted(StreamEnvironment):
        starts = 0

        def start(self, argv):
            self.starts += 1
            return self.spawn(argv)

    shell = Counted(cwd=str(machine.work))
    try:
        assert (process(shell, "echo a").stdout, shell.execute("echo b")["output"]) == (b"a\n", "b\n")
        assert shell.starts == 1
    finally:
        shell.cleanup()


@pytest.mark.parametrize("kind", ["own_execute"])
def test_nothing_goes_round_a_vendors_own_execute(shell):
    assert process(shell, "echo a").stdout == b"a\n" and shell.seen


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can switch users")
@pytest.mark.parametrize("kind", ["direct", "calls_bash"])
def test_root_can_run_a_process_as_another_user(shell):
    done = process(
        shell, 'id -un; echo "$A" >/dev/stderr; cat', user="nobody", cwd="/", env={"A": "a"}, stdin="x"
    )
    assert (done.stdout, done.stderr) == (b"nobody\nx", b"a\n")
    assert process(shell, "id -u", user="4321", cwd="/").stdout == b"4321\n"
    for user in ("no-such-user", "a;b", "-x"):
        with pytest.raises(InputError, match="user"):
            process(shell, "true", user=user)


@pytest.mark.parametrize("kind", ["direct"])
def test_a_process_inherits_the_umask_and_the_limits(shell, run):
    run("umask 027; ulimit -n 300; ulimit -S -n 200")
    assert process(shell, "umask; ulimit -n; ulimit -Hn").stdout == b"0027\n200\n300\n"


@pytest.mark.parametrize("kind", ["direct", "calls_dash"])
def test_a_deleted_directory_is_an_error_and_is_not_made_again(shell, run, machine):
    run("mkdir gone; cd gone")
    (machine.work / "gone").rmdir()
    changed = machine.work.stat().st_mtime_ns
    with pytest.raises(FileNotFoundError, match="gone"):
        process(shell, "true")
    with pytest.raises(FileNotFoundError):
        Files(shell).read("status")
    assert process(shell, "pwd", cwd="/usr").stdout == b"/usr\n"
    assert machine.work.stat().st_mtime_ns == changed
