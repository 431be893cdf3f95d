"""Closing a shell on this host looks only at the processes that could be its own, and ends all that are."""

import os
import subprocess

import pytest

from hermes_core import open_session
from hermes_sdk.shell.live.relatives import possible_relatives
from tests.support.machine import wait_until, write
from tests.support.processes import parent_of, running, unique_sleep

LEFT_BEHIND = [
    "{} &",
    "(setsid {} &)",
    "setsid sh -c '{} &'",  # its session has no leader
    "setsid env -i {} &",
    "(set -m; {} &)",
]


def shells_of(session):
    worker, keeper = map(int, session.run("echo $$ $PPID").output.split())
    return parent_of(keeper), keeper, worker


@pytest.mark.skipif(not os.path.exists("/proc/sys/kernel/ns_last_pid"), reason="the search is then whole")
def test_other_sessions_and_older_programs_are_not_searched():
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as older,
        open_session() as earlier,
        open_session() as session,
        open_session() as later,
    ):
        earlier.run("sleep 0.02")  # a process's start is known to a hundredth of a second
        others = [older.pid, *shells_of(earlier)]
        ours = shells_of(session)
        others += shells_of(later)
        _, *found = possible_relatives(ours[0])
    assert set(ours) <= set(found)
    assert not set(others) & set(found)


def test_a_shell_that_leads_no_session_gets_the_whole_search():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        assert possible_relatives(process.pid) == []


@pytest.mark.parametrize("command", LEFT_BEHIND)
def test_closing_ends_what_one_session_left_and_nothing_of_the_next(command):
    ours, theirs = unique_sleep(), unique_sleep()
    with open_session() as later:
        with open_session() as session:
            session.run(command.format(ours))
            later.run(command.format(theirs))
            wait_until(lambda: running(ours) and running(theirs))
        wait_until(lambda: not running(ours))
        assert running(theirs)


def test_closing_ends_a_daemon_that_is_born_meanwhile(machine):
    sleep = unique_sleep()
    heir = f"setsid {sleep} & until grep -q ^sleep /proc/$!/cmdline; do :; done; exit"
    write(machine.work / "parent", f"trap '{heir}' TERM; >ready; while :; do sleep 0.1; done")
    with open_session() as session:
        session.run("sh parent &")
        wait_until((machine.work / "ready").exists)
    wait_until(lambda: not running(sleep))
