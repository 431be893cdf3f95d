"""Injected faults and leaks. Short and seeded here, and long under `make soak`."""

import gc
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hermes_core import ConnectionLost, FileError, open_session
from tests.support.machine import wait_until, write
from tests.support.plugins import directory_plugin, provider_source
from tests.support.processes import SOAK, kill, name_of, parent_of, processes_with, require_bwrap
from tests.support.recording import Box

pytestmark = pytest.mark.timeout(3600 if SOAK else 300)

# A client like docker's: the shell is behind two pipes, and a process of its own copies between them.
# It ends when the shell does. A plain pipeline would wait for its first `cat`, and fall silent instead.
CLIENT = """
from hermes_sdk import StreamEnvironment
class Client(StreamEnvironment):
    def start(self, argv):
        return self.spawn(["bash", "-c", 'exec cat < <(exec "$@" < <(exec cat))', "client", *argv])
"""


@pytest.fixture
def marker(machine, monkeypatch):
    """A variable by which this test's own processes are known."""
    monkeypatch.setenv("STURDINESS", str(machine.root))
    return f"STURDINESS={machine.root} "


def engine_processes(marker):
    """The client, the multiplexer, the supervisor, the relay, the keeper and the worker."""
    return [pid for pid in processes_with("environ", marker) if name_of(pid) in ("bash", "cat", "perl", "sh")]


def install_client(machine):
    source = CLIENT + provider_source("client", registration="").replace(
        "return StreamEnvironment", "return Client"
    )
    source += "\ndef register(ctx):\n    ctx.register_terminal_environment_provider(Provider())\n"
    directory_plugin(machine, "client", source)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "client"])
def test_killing_any_process_of_the_engine_never_invents_or_repeats_anything(machine, marker, backend):
    install_client(machine)
    generator, log, outcomes = random.Random(5), machine.work / "log", {}
    with open_session(backend) as session:
        session.run("kept=yes")
        for number in range(400 if SOAK else 20):
            victim = generator.choice(engine_processes(marker) or [None])
            killer = threading.Timer(generator.uniform(0, 0.04), lambda pid: pid and kill(pid), [victim])
            killer.start()
            try:
                result = session.run(f"echo {number} >> {log}; sleep 0.02; echo $kept {number}; (exit 7)", 8)
                outcomes[number] = result.exit_code
                assert not result.timed_out
                assert result.exit_code == 137 or (result.output, result.exit_code) == (f"yes {number}\n", 7)
            except ConnectionLost as lost:
                outcomes[number] = "may have run" if lost.may_have_run else "did not run"
            killer.join()
    runs = Counter(map(int, log.read_text().split()))
    for number, outcome in outcomes.items():
        assert runs[number] in {7: [1], "did not run": [0]}.get(outcome, [0, 1]), (number, outcome)
    assert set(outcomes.values()) - {7}, "no fault was felt"
    wait_until(lambda: not processes_with("environ", marker))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "client"])
def test_killing_the_engine_under_parallel_calls_never_invents_or_repeats_anything(machine, marker, backend):
    install_client(machine)
    generator, log, failed = random.Random(7), machine.work / "log", []

    def attempt(call, number):
        try:
            return call(number)
        except (ConnectionLost, FileError) as error:
            failed.append(error)
            return "did not run" if getattr(error, "may_have_run", True) is False else "may have run"

    def process(number):
        done = session.exec(
            f"echo {number} >> {log}; sleep 0.02; cat; echo e >&2; exit 7", stdin=str(number), timeout=20
        )
        assert done.exit_code == 137 or (done.stdout, done.stderr, done.exit_code) == (
            b"%d" % number,
            b"e\n",
            7,
        )
        return done.exit_code

    def transfer(number):
        data = b"%08d" % number * 50_000
        session.write_file(machine.work / "f", data)
        assert session.read_file(machine.work / "f") == data

    outcomes = {}
    with open_session(backend) as session, ThreadPoolExecutor(5) as pool:
        for first in range(0, 1200 if SOAK else 80, 4):
            attempt(lambda _: session.exec("true"), first)
            victim = generator.choice(engine_processes(marker) or [None])
            calls = {number: pool.submit(attempt, process, number) for number in range(first, first + 4)}
            moved = pool.submit(attempt, transfer, first)
            time.sleep(generator.uniform(0, 0.04))
            if victim:
                kill(victim)
            outcomes |= {number: call.result() for number, call in calls.items()}
            moved.result()
            if (machine.work / "f").exists():
                content = (machine.work / "f").read_bytes()
                assert content == content[:8] * 50_000
    runs = Counter(map(int, log.read_text().split()))
    for number, outcome in outcomes.items():
        assert runs[number] in {7: [1], "did not run": [0]}.get(outcome, [0, 1]), (number, outcome)
    assert failed, "no fault was felt"
    wait_until(lambda: not processes_with("environ", marker))


@pytest.mark.slow
def test_our_own_death_at_any_moment_leaves_nothing_that_prune_misses(machine, marker):
    box = Box(machine, "container_persistent: false", session_isolated_when_nonpersistent=True)
    program = """
from hermes_core import open_session
for number in range(10**6):
    with open_session(session_id=str(number % 2)) as session:
        print(flush=True)
        session.run(f"export N={number}; sleep 99 &")
        session.exec("sleep 99 &")
        session.jobs.start("sleep 99")
"""
    generator = random.Random(6)
    for _ in range(150 if SOAK else 5):
        with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline() == b"\n"
            time.sleep(generator.uniform(0, 0.3))
            process.kill()
    wait_until(lambda: not processes_with("environ", marker))
    assert machine.hermes("sandboxes", "prune").returncode == 0
    assert not box.disks() and not list((machine.home / "terminal" / "sandboxes").glob("*/record.json"))


@pytest.mark.slow
def test_a_full_disk_stops_no_command_and_damages_no_stored_state(machine):
    require_bwrap()
    script = write(
        machine.root / "full.sh",
        """
        hermes() { "$PYTHON" -m hermes_core "$@"; }
        hermes run --session s 'export A=1'
        cat /dev/zero >"$HERMES_HOME/filler" 2>/dev/null
        TMPDIR=$HERMES_HOME hermes run --session s 'export A=2; echo ran' 2>&1
        rm "$HERMES_HOME/filler"
        hermes run --session s 'echo $A'
        """,
    )
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", machine.home, "sh", script]
    done = subprocess.run(small, env={**os.environ, "PYTHON": sys.executable}, capture_output=True, text=True)
    ran, warning, after = done.stdout.splitlines()
    assert (ran, after) == ("ran", "1") and "state was not saved" in warning and "No space" in warning


def resident_kilobytes(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024


def holdings(pid="self"):
    gc.collect()
    return len(os.listdir(f"/proc/{pid}/fd")), len(os.listdir(f"/proc/{pid}/task"))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "box"])
def test_commands_leak_nothing(machine, marker, backend):
    Box(machine)

    def work(session, count):
        for number in range(count):
            rare = {0: "exit 1", 1: "sleep 0.04 &", 2: "cat"}.get(number % 500)
            session.run(
                rare or ("x=$RANDOM" if number % 10 == 0 else f"echo {number}"), stdin="a" if rare else None
            )

    with open_session(backend) as session:
        work(session, 500)
        supervisor = parent_of(int(session.run("echo $PPID").output))
        before, memory = (
            (holdings(), holdings(supervisor)),
            (resident_kilobytes(), resident_kilobytes(supervisor)),
        )
        work(session, 100_000 if SOAK else 2000)
        wait_until(
            lambda: all(a <= b for a, b in zip((holdings(), holdings(supervisor)), before, strict=True))
        )
        wait_until(lambda: len(processes_with("environ", marker)) <= (4 if backend == "local" else 5))
        assert resident_kilobytes() - memory[0] < 4000 and resident_kilobytes(supervisor) - memory[1] < 1000


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "box"])
def test_processes_and_file_calls_leak_nothing(machine, marker, backend):
    Box(machine)

    def call(number):
        if number % 50 == 0:
            assert session.exec("yes", timeout=0.05).timed_out
        elif number % 10 == 0:
            session.write_file(f"f{number % 100}", bytes(300_000))
            assert session.run("echo a", on_output=len).output == "a\n"
        else:
            assert session.exec("cat; sleep 0.06 &" if number % 25 == 0 else "cat", stdin="a").stdout == b"a"

    def work(count):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(call, range(count)))

    with open_session(backend) as session:
        work(100)
        multiplexer = int(session.exec("echo $PPID").stdout)
        before, memory = (holdings(), holdings(multiplexer)), resident_kilobytes(multiplexer)
        work(20_000 if SOAK else 400)
        wait_until(
            lambda: all(a <= b for a, b in zip((holdings(), holdings(multiplexer)), before, strict=True))
        )
        wait_until(lambda: len(processes_with("environ", marker)) <= 5)
        assert resident_kilobytes(multiplexer) - memory < 4000


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "box"])
def test_sessions_leak_nothing(machine, marker, backend):
    Box(machine, cache_path_base="~/.box")

    def work(count):
        for _ in range(count):
            with open_session(backend) as session:
                assert session.run("echo hi").output == "hi\n"
                assert session.exec(["echo", "hi"]).stdout == b"hi\n"
                session.jobs.start("sleep 99")

    work(5)
    (descriptors, threads), memory = holdings(), resident_kilobytes()
    work(1000 if SOAK else 30)
    wait_until(lambda: holdings()[0] <= descriptors and holdings()[1] <= threads)
    wait_until(lambda: not processes_with("environ", marker))
    assert resident_kilobytes() - memory < 4000
