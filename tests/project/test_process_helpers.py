"""The helpers by which other tests watch processes."""

import subprocess

from tests.support.machine import wait_until
from tests.support.processes import children_of, kill, name_of, processes_with, running, unique_sleep


def test_a_process_is_found_until_it_has_ended():
    sleep = unique_sleep()
    with subprocess.Popen(["sh", "-c", f"{sleep} & wait"]) as parent:
        wait_until(lambda: running(sleep))
        [pid] = running(sleep)
        seen = name_of(pid), children_of(parent.pid)
        kill(pid)
    assert seen == ("sleep", [pid])
    assert (running(sleep), name_of(pid), children_of(pid)) == ([], "", [])


def test_processes_that_end_during_a_search_are_passed_over(monkeypatch):
    # The kernel's answer in that instant, which is too short to meet on purpose.
    def ended(*args, **kwargs):
        raise ProcessLookupError

    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.stat", ended)
        patch.setattr("pathlib.Path.read_bytes", ended)
        found = processes_with("cmdline", "python")
    assert found == []
