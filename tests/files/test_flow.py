"""Large files, whose bulk moves through one process where the runtime streams."""

import io
import os
import random
import shutil
import threading
import time

import pytest

from hermes_sdk import Cancelled, FileError
from hermes_sdk._waiting import Waiting
from hermes_sdk.files import flow
from hermes_sdk.files.checksum import Checksum

FIRST_PIECE = 4 << 20
DATA = random.Random(3).randbytes(1_000_003) * 20


@pytest.fixture
def kind():
    return "live"


def shadow(environment, sandbox, name, code):
    """Puts a script in the place of one of the sandbox's programs, which it can call as `$real`."""
    program = sandbox.home / "bin" / name
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\nreal={shutil.which(name)}\n{code}\n")
    program.chmod(0o755)
    environment.execute(f"export PATH={program.parent}:$PATH")


@pytest.mark.parametrize("beyond", [-1, 0, 1, flow.BLOCK, flow.BLOCK + 1])
def test_sizes_at_the_edges_survive(files, sandbox, beyond):
    data = DATA[: FIRST_PIECE + beyond]
    files.write("f", data)
    assert (sandbox.work / "f").read_bytes() == data == files.read("f")


def test_a_small_file_takes_one_call_each_way(files, calls, machine):
    files.write("f", "small")
    files.download("f", machine.work / "f")
    assert (len(calls), (machine.work / "f").read_text()) == (2, "small")


def test_a_large_file_takes_three_calls_each_way(files, calls):
    files.write("f", DATA)
    assert len(calls) == 3
    assert files.read("f") == DATA
    assert len(calls) == 6


def test_the_callers_code_runs_on_its_own_thread(files, machine):
    threads = set()

    def note(*_):
        threads.add(threading.current_thread())

    class Source(io.BytesIO):
        def read(self, size):
            note()
            return super().read(size)

    files.write("f", Source(DATA))
    files.stream("f", note)
    files.download("f", machine.work / "f", note)
    files.upload(machine.work / "f", "g", note)
    assert threads == {threading.current_thread()}


def test_a_callback_that_fails_or_cancels_leaves_both_targets_as_they_were(files, sandbox, machine):
    for directory in (sandbox.work, machine.work):
        (directory / "big").write_bytes(DATA)
        (directory / "old").write_text("old")

    def attempt(copy, error, act):
        cancel = threading.Event()
        with pytest.raises(error), Waiting(cancel):
            copy(lambda done, total: done > FIRST_PIECE and act(cancel))

    for error, act in [(ZeroDivisionError, lambda _: 1 / 0), (Cancelled, threading.Event.set)]:
        attempt(lambda progress: files.upload(machine.work / "big", "old", progress), error, act)
        attempt(lambda progress: files.download("big", machine.work / "old", progress), error, act)
    for directory in (sandbox.work, machine.work):
        assert sorted(os.listdir(directory)) == ["big", "old"]
        assert (directory / "old").read_text() == "old"


def test_a_sandbox_that_stops_taking_data_gives_its_reason(files, environment, sandbox):
    (sandbox.work / "f").write_text("old")
    full = 'echo "cat: No space left on device" >&2; exit 1'
    shadow(environment, sandbox, "cat", f'[ ! -s /dev/stdout ] || {{ {full}; }}\nexec "$real" "$@"')
    with pytest.raises(FileError, match="No space left"):
        files.write("f", DATA)
    assert os.listdir(sandbox.work) == ["f"] and (sandbox.work / "f").read_text() == "old"


def test_bulk_that_is_damaged_on_the_way_in_replaces_nothing(files, environment, sandbox):
    shadow(environment, sandbox, "cat", '[ ! -s /dev/stdout ] || exec tr a b\nexec "$real" "$@"')
    with pytest.raises(FileError, match="damaged"):
        files.write("f", DATA)
    assert os.listdir(sandbox.work) == []


@pytest.mark.parametrize(
    ("code", "said"),
    [('"$real" "$@" | tr a b', "changed"), ("echo 'dd: Input/output error' >&2; exit 1", "Input/output")],
)
def test_bulk_that_does_not_come_out_whole_is_no_download(files, environment, sandbox, machine, code, said):
    (sandbox.work / "f").write_bytes(DATA)
    shadow(environment, sandbox, "dd", code)
    with pytest.raises(FileError, match=said):
        files.download("f", machine.work / "f")
    assert os.listdir(machine.work) == []


def test_the_time_that_the_caller_takes_does_not_count_against_the_sandbox(files, sandbox, monkeypatch):
    (sandbox.work / "f").write_bytes(DATA)
    requests, make, taken = [], flow.script_request, []
    monkeypatch.setattr(flow, "script_request", lambda *a, **k: requests.append(make(*a, **k)) or requests[0])

    def dawdle(block):
        taken.append(block)
        if len(taken) == 2:
            first = requests[0].deadline
            while requests[0].deadline < first + 0.1:
                time.sleep(0.01)

    files.stream("f", dawdle)
    assert b"".join(taken) == DATA


@pytest.mark.parametrize("program", [b"cksum", b"md5sum"])
def test_a_sum_that_was_not_kept_up_matches_nothing(program):
    whole, narrowed = Checksum(), Checksum()
    for checksum in (whole, narrowed):
        checksum.update(b"start")
    narrowed.program = program
    for checksum in (whole, narrowed):
        checksum.update(b"end")
    assert set(narrowed.spellings()) == {whole.spellings()[program == b"md5sum"]}
