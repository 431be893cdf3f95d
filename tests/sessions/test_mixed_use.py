"""Every kind of call at once, with cancels and kills. Short and seeded here, and long under `make soak`."""

import gc
import os
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from hermes_core import Cancelled, HermesError, list_snapshots, open_session, remove_snapshot
from tests.support.machine import wait_until, write
from tests.support.network import LISTED, UNLISTED, site
from tests.support.plugins import install_example
from tests.support.ports import exchange
from tests.support.processes import SOAK, processes_with, require_bwrap, running, unique_sleep

pytestmark = pytest.mark.slow

SECONDS = 25
"""How long each case goes on under `make soak`."""
PATIENCE = 120
ECHO_SERVER = """perl -MSocket -e '$| = 1; socket S, AF_INET, SOCK_STREAM, 0;
bind S, pack_sockaddr_in(0, INADDR_LOOPBACK); listen S, 1;
print((unpack_sockaddr_in getsockname S)[0], " is open"); accept C, S; print C join "", <C>'"""
ASK_THE_PROXY = r"""port=${http_proxy##*:}; exec 3<>"/dev/tcp/127.0.0.1/${port%/}"
printf 'GET %s HTTP/1.1\r\nHost: site\r\nConnection: close\r\n\r\n' "$URL" >&3; cat <&3"""


class Calls:
    """Each public method is one use of the session, and checks its outcome.

    While `killing`, a call may fail aloud and a stream may end early, but nothing may give wrong data.
    """

    def __init__(self, session, server):
        self.session, self.server = session, server
        self.killing = False
        self.sleep = unique_sleep()

    def command(self, chance):
        number = chance.randrange(10**9)
        result = self.session.run(f"echo {number}; (exit 3)", PATIENCE)
        assert (result.output, result.exit_code) == (f"{number}\n", 3) or self._was_killed(result)

    def process(self, chance):
        data = chance.randbytes(chance.choice([0, 10, 600_000]))
        done = self.session.exec("cat; echo e >&2; exit 3", stdin=data, timeout=PATIENCE)
        assert (done.stdout, done.stderr, done.exit_code) == (data, b"e\n", 3) or self._was_killed(done)

    def cancelled_process(self, chance):
        done = self.session.exec(self.sleep, timeout=PATIENCE, cancel=self._soon(chance))
        assert done.cancelled or self._was_killed(done)

    def file(self, chance):
        name, data = f"f{chance.randrange(10**9)}", self._contents(chance)
        self.session.write_file(name, data)
        offset = chance.randrange(len(data))
        assert self.session.read_file(name) == data
        assert self.session.read_file(name, offset, 100) == data[offset : offset + 100]
        self.session.exec(["rm", name])

    def cancelled_write(self, chance):
        """Several write to this one name, and each writes one word over and over."""
        self.session.write_file("shared", b"whatever" * 1000)
        with suppress(Cancelled):
            self.session.write_file("shared", chance.randbytes(8) * 700_000, cancel=self._soon(chance))
        size = len(data := self.session.read_file("shared", 0, 8008))
        assert size in (8000, 8008) and data == data[:8] * (size // 8)

    def job(self, chance):
        jobs, count = self.session.jobs, chance.randrange(1, 3000)
        job = jobs.wait(jobs.start(f"seq {count}; exit 3").id, PATIENCE)
        assert job.exit_code == 3 or self.killing
        self._same(jobs.read(job.id).text, "".join(f"{n}\n" for n in range(1, count + 1)))

    def killed_job(self, chance):
        job = self.session.jobs.start(f"{self.sleep} & {self.sleep}", tty=chance.random() < 0.5)
        assert not self.session.jobs.kill(job.id).running

    def terminal(self, chance):
        jobs, number = self.session.jobs, chance.randrange(10**9)
        job = jobs.start('read -r line; echo "got $line"', tty=True)
        jobs.resize(job.id, 30, 100)
        jobs.write(job.id, f"{number}\n")
        assert jobs.wait(job.id, PATIENCE).exit_code == 0 or self.killing
        self._same(jobs.screen(job.id), f"{number}\ngot {number}")

    def port(self, chance):
        jobs, data = self.session.jobs, chance.randbytes(chance.choice([10, 700_000]))
        job = jobs.start(ECHO_SERVER)
        try:
            if not jobs.wait(job.id, PATIENCE, pattern="is open").matched and self.killing:
                return
            exposed = self.session.expose(int(re.search(r"(\d+) is open", jobs.read(job.id).text)[1]))
            try:
                self._same(exchange(exposed, data), data)
            except OSError:
                if not self.killing:
                    raise
            finally:
                exposed.close()
        finally:
            jobs.kill(job.id)

    def proxy(self, chance):
        for host, start, end in (LISTED, b"HTTP/1.1 200", b"hello"), (UNLISTED, b"HTTP/1.1 403", b""):
            url = f"http://{host}:{self.server.port}/hello"
            answer = self.session.exec(ASK_THE_PROXY, env={"URL": url}, timeout=PATIENCE).stdout
            self._same(answer[: len(start)], start)
            assert answer.endswith(end) or self.killing

    def fresh_sandbox(self, chance):
        with open_session(fresh=True) as other:
            assert other.run(f"ls; touch own; {self.sleep} & :", PATIENCE).output == ""

    def fork(self, chance):
        """Of a sandbox of its own, since no copy can be made of files that come and go."""
        number = chance.randrange(10**9)
        with open_session(fresh=True) as origin:
            origin.run(f"echo {number} >file; export N={number}", PATIENCE)
            saved = origin.snapshot() if chance.random() < 0.5 else None
            with open_session(snapshot=saved.id) if saved else origin.fork() as copy:
                assert copy.run("cat file; echo $N", PATIENCE).output == f"{number}\n" * 2
        if saved:
            remove_snapshot(saved.id)

    def _contents(self, chance):
        return chance.randbytes(1001) * chance.choice([1, 300, 6000])

    def _soon(self, chance):
        threading.Timer(chance.uniform(0, 0.1), (cancel := threading.Event()).set).start()
        return cancel

    def _was_killed(self, result):
        return self.killing and result.exit_code == 137

    def _same(self, found, expected):
        assert found == expected or (self.killing and expected.startswith(found))


EVERYWHERE = ["command", "process", "cancelled_process", "file", "cancelled_write"]
EVERYWHERE += ["job", "killed_job", "terminal", "port"]
KINDS = {"local": EVERYWHERE, "acmebox": [*EVERYWHERE, "proxy", "fresh_sandbox", "fork"]}


@pytest.fixture(params=KINDS)
def backend(request, machine, monkeypatch):
    (machine.root / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(machine.root / "scratch"))
    monkeypatch.setenv("MIXED_USE", str(machine.root))
    if request.param == "acmebox":
        require_bwrap()
        install_example(machine, "acmebox")
        monkeypatch.syspath_prepend(machine.site)
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        rule = f"network: allowlist, network_allow: [{LISTED}], container_persistent: false"
        write(machine.home / "config.yaml", f"terminal: {{backend: acmebox, {rule}}}")
    return request.param


@pytest.fixture
def calls(backend, machine):
    with site(machine.root / "site") as server, open_session(notify=lambda text: None) as session:
        yield Calls(session, server)


def rounds():
    deadline = time.monotonic() + SECONDS
    yield
    while SOAK and time.monotonic() < deadline:
        yield


def at_once(calls, kinds, chance, meanwhile=lambda: None):
    """Makes the calls in a seeded order, four at a time, and gives the errors of those that failed aloud."""

    def attempt(kind, seed):
        try:
            return getattr(calls, kind)(random.Random(seed))
        except HermesError as error:
            return error

    with ThreadPoolExecutor(4) as pool:
        started = [pool.submit(attempt, kind, chance.random()) for kind in chance.sample(kinds, len(kinds))]
        meanwhile()
    return [error for call in started if (error := call.result())]


def holdings():
    """asyncio keeps a few threads for looking up names, and starts them as it needs them."""
    gc.collect()
    threads = [thread for thread in threading.enumerate() if not thread.name.startswith("asyncio")]
    return len(os.listdir("/proc/self/fd")), len(threads)


def holds_no_more_than(before):
    wait_until(lambda: all(a <= b for a, b in zip(holdings(), before, strict=True)), PATIENCE)


def closes_without_a_trace(calls, machine):
    calls.session.close()
    wait_until(lambda: not processes_with("environ", f"MIXED_USE={machine.root} "), PATIENCE)
    wait_until(lambda: not running(calls.sleep), PATIENCE)
    assert list_snapshots() == []
    assert list((machine.home / "terminal").glob("backends/*/*")) == []


def test_calls_of_every_kind_at_once_are_right_and_leak_nothing(calls, backend, machine):
    chance, session = random.Random(8), calls.session
    assert at_once(calls, KINDS[backend], chance) == []
    before = holdings()
    for _ in rounds():
        assert at_once(calls, KINDS[backend], chance) == []
    holds_no_more_than(before)
    wait_until(lambda: not running(calls.sleep), PATIENCE)
    wait_until(lambda: session.exec("ls -A").stdout == b"shared\n", PATIENCE)
    closes_without_a_trace(calls, machine)
    assert os.listdir(machine.root / "scratch") == []


def test_killing_the_multiplexer_under_them_gives_no_wrong_data(calls, backend, machine):
    chance, session = random.Random(9), calls.session
    kinds = [kind for kind in KINDS[backend] if kind not in ("fresh_sandbox", "fork")]

    def kill():
        time.sleep(chance.uniform(0, 0.3))
        with pytest.raises(HermesError):
            session.exec("kill -9 $PPID; sleep 99")

    for _ in rounds():
        calls.killing = True
        at_once(calls, kinds, chance, kill)
        calls.killing = False
        assert at_once(calls, kinds if SOAK else ["process", "file", "job"], chance) == []
    closes_without_a_trace(calls, machine)
