import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_sdk import FileError, InputError
from hermes_sdk.jobs import Jobs
from hermes_sdk.jobs.directory import LONGEST_LOG, JobDirectory
from tests.support.machine import wait_until
from tests.support.processes import alive
from tests.support.shells import syntax_error_code

only_live = pytest.mark.parametrize("kind", ["live"])

# A child, an orphan, an orphaned subshell, one in a session of its own, and one that ignores TERM.
TREE = """
sh -c 'sleep 300 & echo $! >>pids; wait' &
(sleep 300 & echo $! >>pids)
(while :; do sleep 1; done & echo $! >>pids)
setsid sh -c 'echo $$ >>pids; exec sleep 300' &
sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 300' &
wait
"""


@pytest.fixture
def jobs(environment):
    jobs = Jobs(environment)
    yield jobs
    jobs.close()


def start_tree(jobs, sandbox):
    job, pids = jobs.start(TREE), sandbox.work / "pids"
    wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 5)
    return job, pids.read_text().split()


def test_a_job_reports_its_output_and_exit_code(jobs, environment):
    job = jobs.start(r"printf 'a\0\377'; cat; until [ -e go ]; do sleep 0.05; done; echo b >&2; exit 3")
    wait_until(lambda: jobs.poll(job.id).output_bytes == 3)
    assert jobs.wait(job.id, timeout=0.05).running
    assert jobs.read(job.id) == b"a\0\xff"
    assert environment.execute("touch go; echo clean")["output"].strip() == "clean"
    done = jobs.wait(job.id, timeout=30)
    assert (done.running, done.exit_code, done.output_bytes, done.killed) == (False, 3, 5, False)
    assert [jobs.read(job.id, 3), jobs.read(job.id, 1, 2), jobs.read(job.id, 99)] == [b"b\n", b"\0\xff", b""]
    assert jobs.list() == [done]
    assert jobs.kill(job.id) == done


def test_a_job_sees_what_a_foreground_command_sees(jobs, environment, sandbox):
    (sandbox.work / "d").mkdir()
    environment.execute("alias ls=false; export X=1; plain=2; greet() { echo hello; }")
    command = 'pwd; echo "$X $plain $Y"; type greet >/dev/null 2>&1 && greet; ls -d .'
    front = environment.execute(command, cwd="d", env={"Y": "3"})
    job = jobs.wait(jobs.start(command, cwd=str(sandbox.work / "d"), env={"Y": "3"}).id, timeout=30)
    assert front["output"].startswith(f"{sandbox.work}/d\n1 ")
    assert (jobs.read(job.id).decode().strip(), job.exit_code) == (
        front["output"].strip(),
        front["exit_code"],
    )


@only_live
def test_a_job_has_functions_and_aliases_and_leaves_the_shell_alone(jobs, environment, sandbox):
    environment.execute("alias hi='echo alias'; greet() { echo function; }; set -C; (exit 7)")
    job = jobs.start("hi; greet; cd /; export Z=1; echo ready; sleep 300")
    wait_until(lambda: jobs.read(job.id) == b"alias\nfunction\nready\n")
    result = environment.execute('echo "$? $PWD [$Z$!]"; jobs; wait', timeout=30)
    assert (result["output"], result["timed_out"]) == (f"7 {sandbox.work} []\n", False)


@only_live
def test_no_setting_of_the_shell_changes_a_jobs_exit_code(jobs, environment):
    environment.execute("wait() { :; }; printf() { :; }; alias exec=:; IFS=4; set -auC; trap : ERR")
    assert jobs.wait(jobs.start("exit 4").id, timeout=30).exit_code == 4
    assert jobs.wait(jobs.start("echo $missing").id, timeout=30).exit_code == 1


def test_a_syntax_error_is_the_jobs_own_failure(jobs):
    job = jobs.wait(jobs.start('echo ")abc').id, timeout=30)
    assert job.exit_code in (2, syntax_error_code("bash"))
    assert jobs.read(job.id)


@pytest.mark.usefixtures("short_grace")
def test_kill_ends_the_whole_tree_and_nothing_else(jobs, sandbox):
    other = jobs.start("sleep 300")
    job, pids = start_tree(jobs, sandbox)
    killed = jobs.kill(job.id)
    assert (killed.running, killed.killed) == (False, True)
    assert killed.exit_code in (137, 143)
    wait_until(lambda: not any(map(alive, pids)))
    assert jobs.poll(other.id).running


@pytest.mark.slow
def test_kill_ends_a_loop_of_builtins_and_what_a_finished_job_left(jobs, sandbox):
    assert not jobs.kill(jobs.start("while :; do :; done").id).running
    job = jobs.wait(jobs.start("sleep 300 & echo $!").id, timeout=30)
    pid = int(jobs.read(job.id))
    assert alive(pid)
    assert jobs.kill(job.id).exit_code == 0
    wait_until(lambda: not alive(pid))


@pytest.mark.usefixtures("short_grace")
def test_close_ends_every_job_and_removes_its_files(jobs, sandbox):
    _, pids = start_tree(jobs, sandbox)
    jobs.close()
    wait_until(lambda: not any(map(alive, pids)))
    assert (jobs.list(), sandbox.leftovers()) == ([], [])


def test_housekeeping_never_kills_a_job(jobs, environment):
    job = jobs.start("sleep 300")
    assert environment.execute("sleep 300", timeout=0.3)["timed_out"]
    environment.execute("exit 3")
    environment.execute("kill -9 $$")
    assert jobs.poll(job.id).running


@only_live
def test_waiting_does_not_hold_the_shell(jobs, environment):
    job = jobs.start("until [ -e go ]; do sleep 0.05; done")
    waiter = threading.Thread(target=jobs.wait, args=(job.id, 60))
    waiter.start()
    environment.execute("touch go")
    waiter.join()
    assert jobs.poll(job.id).exit_code == 0


@only_live
def test_many_waits_for_one_job_keep_one_process_busy_and_all_see_its_end(jobs, sandbox, monkeypatch):
    job = jobs.start("until [ -e go ]; do sleep 0.05; done; exit 3")
    report, under_way, crowds, lookers = JobDirectory.report, [], [], set()

    def counted(directory, processes):
        if threading.get_ident() not in lookers:  # the first look of a wait is its own
            lookers.add(threading.get_ident())
            return report(directory, processes)
        under_way.append(None)
        crowds.append(len(under_way))
        try:
            return report(directory, processes)
        finally:
            under_way.pop()

    monkeypatch.setattr(JobDirectory, "report", counted)
    with ThreadPoolExecutor(10) as pool:
        waits = [pool.submit(jobs.wait, job.id) for _ in range(10)]
        try:
            wait_until(lambda: len(crowds) >= 10)
        finally:
            (sandbox.work / "go").touch()
    assert [wait.result().exit_code for wait in waits] == [3] * 10
    assert max(crowds) == 1


@only_live
def test_no_exit_code_is_invented_for_a_job_whose_files_vanished(jobs, environment, sandbox):
    job = jobs.start("until [ -e go ]; do sleep 0.05; done")
    shutil.rmtree(*sandbox.leftovers())
    environment.execute("touch go")
    lost = jobs.wait(job.id, timeout=30)
    assert (lost.running, lost.exit_code) == (False, None)
    assert jobs.wait(jobs.start("true").id, timeout=30).exit_code == 0


@only_live
def test_wrong_arguments_start_nothing(jobs):
    with pytest.raises(InputError, match="no job"):
        jobs.poll("job-0")
    with pytest.raises(InputError):
        jobs.start(" ")
    with pytest.raises(FileError):
        jobs.start("true", cwd="missing")
    assert jobs.list() == []


@pytest.mark.parametrize("kind", ["live", "busybox"])
def test_a_log_is_bounded_and_says_so_and_the_job_goes_on(jobs):
    job = jobs.wait(jobs.start("head -c 80000000 /dev/zero && exit 5").id, timeout=60)
    assert job.exit_code == 5 and LONGEST_LOG < job.output_bytes < LONGEST_LOG + 200
    assert b"log is full" in jobs.read(job.id, LONGEST_LOG)
