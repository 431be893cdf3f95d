"""A process number that has passed to a stranger is never signalled, nor taken for one of ours."""

import subprocess
import sys
from textwrap import dedent

import pytest

# In a PID namespace of its own a program can choose the next number, and a stray signal reaches nothing else.
NAMESPACE = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"]
PRELUDE = """
import os, subprocess, time
from pathlib import Path
from hermes_core import open_session

def stranger(pid):
    while os.path.exists(f"/proc/{pid}"):
        time.sleep(0.01)
    Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
    process = subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL, process_group=0)
    assert process.pid == pid
    return process

session = open_session()
"""


def in_namespace(program):
    probe = [*NAMESPACE, "echo 9 >/proc/sys/kernel/ns_last_pid"]
    if subprocess.run(["env", *probe], capture_output=True).returncode:
        pytest.skip("process numbers cannot be chosen here")
    command = [*NAMESPACE, '"$@"; exit', "sh", sys.executable, "-c", PRELUDE + dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.slow
@pytest.mark.parametrize("then", ["assert session.run('echo $kept').output == '1\\n'", "pass"])
def test_the_number_of_a_shell_that_died_while_idle_is_forgotten(machine, then):
    program = f"""
        worker, keeper = map(int, session.run("kept=1; echo $$ $PPID").output.split())
        os.kill(worker, 9)
        time.sleep(3.5)  # the supervisor looks every two seconds
        strangers = [stranger(keeper), stranger(worker)]
        {then}
        session.close()
        print(*(process.poll() for process in strangers))
    """
    assert in_namespace(program) == ["None", "None"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "then", ["assert not session.jobs.poll(job.id).running", "session.jobs.kill(job.id)", ""]
)
def test_a_job_that_vanished_is_not_confused_with_the_next_owner_of_its_number(machine, then):
    program = f"""
        job = session.jobs.start("echo $BASHPID >pid; exec sleep 60")
        pid = int(session.run("until [ -s pid ]; do sleep 0.01; done; sleep 0.05; cat pid").output)
        os.kill(int(Path(f"/proc/{{pid}}/stat").read_text().split()[3]), 9)
        os.kill(pid, 9)
        other = stranger(pid)
        {then}
        session.close()
        print(other.poll())
    """
    assert in_namespace(program) == ["None"]


def test_a_job_whose_log_was_linked_to_the_null_device_takes_no_one_with_it(machine):
    program = """
        other = stranger(5000)
        job = session.jobs.start('ln -sf /dev/null "$(readlink /proc/self/fd/2)" && touch linked; sleep 60')
        session.run("until [ -e linked ]; do sleep 0.01; done")
        print(session.jobs.kill(job.id).running, other.poll())
    """
    assert in_namespace(program) == ["False", "None"]


def test_closing_ends_a_daemon_whose_number_has_wrapped(machine):
    program = """
        Path("/proc/sys/kernel/ns_last_pid").write_text("5000")
        session.run("true")
        Path("/proc/sys/kernel/ns_last_pid").write_text("100")
        pid = int(session.run("sh -c 'setsid sleep 60 >/dev/null 2>&1 & echo $!'").output)
        session.close()
        try:
            state = Path(f"/proc/{pid}/stat").read_text().split()[2]
        except OSError:
            state = "X"
        print(pid < 5000, state in "ZX")
    """
    assert in_namespace(program) == ["True", "True"]
