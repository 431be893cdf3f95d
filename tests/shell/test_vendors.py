"""What a vendor's code may do, and what the SDK makes of it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_sdk import BackendError, BackendUnavailable, OneShotEnvironment, SandboxGone, StreamEnvironment
from hermes_sdk.adapter import adapt
from tests.support.machine import REPO
from tests.support.processes import require_bwrap, running, unique_sleep
from tests.support.shells import Bare


class Canned:
    def __init__(self, result):
        self.result = result

    def execute(self, command, timeout=None, **kwargs):
        return self.result


def test_noise_before_the_shell_is_ignored():
    shell = StreamEnvironment(prefix=["sh", "-c", r'printf "Welcome\n\036x"; echo hm >&2; exec "$@"', "sh"])
    assert shell.execute("echo hi")["output"] == "hi\n"
    shell.cleanup()


def test_a_client_that_fails_is_an_error_with_its_words():
    with pytest.raises(BackendUnavailable, match=r"no such box\. The command did not run"):
        StreamEnvironment(prefix=["sh", "-c", "echo no such box >&2", "sh"]).execute("true")
    with pytest.raises(BackendUnavailable, match="Cannot start no-such-client"):
        StreamEnvironment(prefix=["no-such-client"]).execute("true")


def test_no_prefix_never_means_the_host(machine):
    with pytest.raises(BackendError, match="prefix"):
        StreamEnvironment().execute(f"touch {machine.work}/ran")
    assert not (machine.work / "ran").exists()


def test_the_vendors_diagnosis_is_the_error():
    class Vanished(StreamEnvironment):
        def diagnose(self, stderr):
            return SandboxGone(f"It said {stderr}.", may_have_run=True)

    with pytest.raises(SandboxGone, match="It said 404") as gone:
        Vanished(prefix=["sh", "-c", "echo 404 >&2", "sh"]).execute("true")
    assert not gone.value.may_have_run


def test_a_sandbox_that_dies_with_its_parent_outlives_the_thread_that_started_it():
    require_bwrap()
    shell = StreamEnvironment(prefix=["bwrap", "--die-with-parent", "--dev-bind", "/", "/"])
    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(shell.execute, "echo $$").result()["output"]
    assert shell.execute("sleep 0.2; echo $$")["output"] == worker
    shell.cleanup()


def test_a_sandbox_with_no_proc_gets_the_one_shot_engine(machine):
    require_bwrap()
    sleep, job = unique_sleep(), unique_sleep()
    prefix = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/proc"]
    shell = StreamEnvironment(prefix=prefix, cwd=str(machine.work))
    shell.execute(f"cd /usr; export A=1; f() {{ echo f; }}; {job} &")
    assert shell.execute(f"{sleep} & {sleep}", 0.5)["timed_out"]
    assert shell.execute("echo $PWD $A; f")["output"] == "/usr 1\nf\n"
    assert running(job) and not running(sleep)
    shell.cleanup()
    assert not running(job)


def test_a_plain_command_reaches_a_bare_environment_as_written(machine):
    bare = Bare(machine.work)
    shell = adapt(bare, cwd="/root", timeout=5)
    assert shell.execute("echo hi | cat")["output"] == "hi\n"
    shell.execute("true")
    assert bare.commands[1:] == ["echo hi | cat", "true"]  # after one trial of how it returns text
    shell.execute("mkdir d; cd d")
    assert shell.execute("pwd")["output"] == f"{machine.work}/d\n"
    shell.cleanup()
    shell.cleanup()
    assert bare.cleaned == 1


@pytest.mark.parametrize("command", ["true", "cd /"])
@pytest.mark.parametrize(
    "result",
    [
        None,
        "ok",
        {"output": "ok"},
        {"exit_code": None},
        {"exit_code": "0"},
        {"exit_code": 0, "returncode": 1},
    ],
)
def test_a_result_with_no_clear_exit_code_is_an_error(command, result):
    with pytest.raises(BackendError, match="exit code"):
        adapt(Canned(result), cwd="/", timeout=5).execute(command)


@pytest.mark.parametrize("option", [{"cwd": "/tmp"}, {"stdin_data": "x"}, {"env": {"A": "1"}}])
def test_a_backend_that_runs_no_shell_cannot_pretend_to_honour_an_option(option):
    with pytest.raises(BackendError, match="did not report"):
        adapt(Canned({"output": "", "exit_code": 0}), cwd="/", timeout=5).execute("true", **option)


def test_a_service_that_ends_without_a_report_gives_no_exit_code():
    class Silent(OneShotEnvironment):
        def run(self, command, timeout):
            return "", 0

    with pytest.raises(BackendError, match="may have run"):
        Silent().execute("true")


def test_the_sdk_runs_a_command_on_the_standard_library_alone(machine):
    code = "from hermes_sdk import *; print(StreamEnvironment(prefix=['env']).execute('echo hi')['output'])"
    environ = {"PYTHONPATH": str(REPO / "sdk"), "PATH": os.defpath, "HOME": str(machine.user_home)}
    done = subprocess.run([sys.executable, "-S", "-c", code], env=environ, capture_output=True, text=True)
    assert done.stdout == "hi\n\n", done.stderr
