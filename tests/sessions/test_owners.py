"""A session belongs to the process and the object that opened it."""

import os
import subprocess
import sys
import textwrap

import pytest

from hermes_core import open_session
from hermes_core.sessions.stored.claims import Claim
from tests.support.machine import wait_until
from tests.support.processes import alive
from tests.support.recording import Box

PRELUDE = "import multiprocessing, os, sys, time\nfrom hermes_core import InputError, open_session\n"


def output_of(program):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "box"])
def test_a_forked_child_cannot_use_its_parents_session_or_disturb_it(machine, backend):
    box = Box(machine)
    program = f"""
        with open_session({backend!r}) as session:
            session.run("kept=yes")
            job = session.jobs.start("sleep 60")
            if not (child := os.fork()):
                calls = session.run, session.exec, session.read_file, session.jobs.start, session.jobs.kill
                for call in calls:
                    try:
                        call(job.id)
                    except InputError as error:
                        print("forked" in error.message, flush=True)
                session.cancel()
                sys.exit()
            os.waitpid(child, 0)
            result = session.run("echo $kept")
            print(result.output, result.notices, session.jobs.poll(job.id).running)
    """
    assert output_of(program) == ["True"] * 5 + ["yes", "[]", "True"]
    assert len(box.events("cleanup")) == (backend == "box")


def test_an_idle_child_does_not_keep_the_sandbox(machine):
    box = Box(machine)
    program = f"""
        session = open_session()
        session.run("true")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(time.sleep, [0.1, 0.1], 1)
            session.close()
            print(open({str(box.root / "events")!r}).read().count("cleanup"))
    """
    assert output_of(program) == ["1"]


def test_a_forked_child_without_sessions_dies_of_a_term_as_it_would_without_us():
    program = """
        import signal
        with open_session() as session:
            session.run("true")
            with multiprocessing.get_context("fork").Pool(1) as pool:
                print(pool.apply(signal.getsignal, [signal.SIGTERM]) == signal.SIG_DFL)
    """
    assert output_of(program) == ["True"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["pool.close(); pool.join()", "pool.terminate()"])
def test_a_workers_own_sessions_are_cleaned_up(machine, ending):
    box = Box(machine, "container_persistent: false", session_isolated_when_nonpersistent=True)
    program = f"""
        kept = []
        def work(number):
            kept.append(open_session())
            return kept[-1].run(f"echo {{number}}").output
        pool = multiprocessing.get_context("fork").Pool(3)
        print(*pool.map(work, range(4)))
        {ending}
    """
    assert output_of(program) == ["0", "1", "2", "3"]
    assert len(box.events("cleanup")) == 4 and not box.disks()


def test_a_term_that_comes_just_as_the_final_clean_up_begins_lets_it_finish(machine):
    box = Box(machine)
    program = """
        session = open_session()
        session.run("true")
        def terminate(frame, event, argument):
            if (event, frame.f_code.co_name) == ("call", "_close_all"):
                os.kill(os.getpid(), 15)
                print("sent", flush=True)
        sys.setprofile(terminate)
    """
    assert output_of(program) == ["sent"]
    assert len(box.events("cleanup")) == 1


@pytest.mark.parametrize("backend", ["local", "box"])
def test_a_dropped_session_warns_and_is_cleaned_up(machine, backend):
    box = Box(machine)
    session = open_session(backend)
    shell, jobs = int(session.run("echo $$").output), session.jobs
    del session
    assert jobs.wait(jobs.start("exit 3").id).exit_code == 3
    with pytest.warns(ResourceWarning, match="close"):
        del jobs
    wait_until(lambda: not alive(shell) and len(box.events("cleanup")) == (backend == "box"))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", "box"])
def test_job_logs_do_not_outlast_a_killed_process_and_a_prune(machine, monkeypatch, backend):
    Box(machine)
    (temporary := machine.root / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    program = f"""
        session = open_session({backend!r})
        session.jobs.wait(session.jobs.start("echo ended").id)
        session.jobs.start("while :; do echo running; sleep 0.01; done")
        print(len(os.listdir({str(temporary)!r})), flush=True)
        os.kill(os.getpid(), 9)
    """
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    assert subprocess.run(command, stdout=subprocess.PIPE).stdout == b"1\n"
    assert machine.hermes("sandboxes", "prune").returncode == 0
    wait_until(lambda: not any(temporary.iterdir()))


def test_a_program_that_is_just_being_started_does_not_keep_a_claim(machine):
    claim = Claim(machine.home, "box", "task")
    with claim.alone():
        claim.hold()
        copy = os.dup(claim._held)  # as any child has from its start until it executes its program
        try:
            claim.leave()
            assert not claim.in_use()
        finally:
            os.close(copy)
