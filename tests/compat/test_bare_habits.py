"""Environments with only `execute`, that lose files or text, or judge the command's text."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core import open_session
from hermes_sdk import BackendError, ConnectionLost
from hermes_sdk.adapter import adapt
from tests.support.agent_plugins import agent_plugin
from tests.support.machine import wait_until
from tests.support.processes import require_bwrap, running, unique_sleep
from tests.support.shells import Bare

NEW_TMP_EACH_TIME = """
    def _run_bash(self, cmd_string, *, login=False, timeout=120, stdin_data=None):
        home = os.environ["HOME"]
        box = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/tmp", "--bind", home, home, "--chdir", home]
        box += ["--unshare-pid", "--proc", "/proc"]
        return _popen_bash([*box, "--unsetenv", "TMPDIR", "bash", "-c", cmd_string], stdin_data)
"""
NUMBERS = "".join(f"{number}\n" for number in range(1, 20_001))


class Lossy:
    def __init__(self, damage, stderr=subprocess.STDOUT):
        self.damage, self.stderr = damage, stderr

    def execute(self, command, timeout=None):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": self.stderr}
        done = subprocess.run(["bash", "-c", command], timeout=timeout, **streams)
        return {"output": self.damage(done.stdout), "returncode": done.returncode}


class Guarded(Bare):
    pattern = r">\s*/dev/"

    def execute(self, command, timeout=None, **kwargs):
        if re.search(self.pattern, command):
            return {"output": "Blocked by the guard.", "returncode": 1}
        return super().execute(command, timeout)


def shell_on(inner):
    return adapt(inner, cwd=".", timeout=120)


@pytest.mark.slow
def test_the_lasting_directory_serves_long_output_and_files(machine):
    require_bwrap()
    agent_plugin(machine, environment=NEW_TMP_EACH_TIME)
    data, tree = os.urandom(5 << 20), machine.work / "tree"
    with open_session(backend="box") as session:
        assert session.run("export A=1; seq 20000").output == NUMBERS
        session.write_file("tree/big", data)
        session.download("tree", tree)
    assert (tree / "big").read_bytes() == data
    assert list(machine.user_home.glob(".hermes-*")) == []


def test_a_cancel_and_a_timeout_stop_a_command_that_no_other_call_can_see(machine):
    require_bwrap()
    agent_plugin(machine, environment=NEW_TMP_EACH_TIME)
    sleep = unique_sleep()
    with open_session(backend="box") as session, ThreadPoolExecutor(1) as pool:
        call = pool.submit(session.run, f"cd .; echo begun; {sleep}")
        wait_until(lambda: running(sleep))
        session.cancel()
        result = call.result()
        assert (result.output, result.cancelled, result.notices, running(sleep)) == ("begun\n", True, [], [])
        assert session.run(f"cd .; {sleep}", timeout=1).timed_out and not running(sleep)


def test_without_a_lasting_directory_the_error_says_how_to_name_one(machine):
    require_bwrap()
    agent_plugin(machine, environment=f"{NEW_TMP_EACH_TIME}\n    def get_temp_dir(self): return '/tmp'")
    with open_session(backend="box") as session, pytest.raises(BackendError, match=r"get_temp_dir\(\)"):
        session.run("export A=1; seq 20000")


@pytest.mark.parametrize(
    "inner",
    [
        Lossy(lambda data: data.decode("ascii", "ignore")),
        Lossy(lambda data: data.decode("ascii")),
        Lossy(lambda data: data.decode("latin-1")),
        Lossy(lambda data: data.strip()),
        Lossy(lambda data: data.replace(b"\r\n", b"\n")),
        Lossy(bytes, stderr=subprocess.DEVNULL),
    ],
    ids=["drops", "raises", "garbles", "strips", "newlines", "stderr"],
)
def test_a_plain_command_keeps_its_text_on_a_backend_that_damages_text(machine, inner):
    (machine.work / "menu").write_bytes(" café\r\n".encode())
    assert shell_on(inner).execute("cat menu; cat menu >&2")["output"] == " café\r\n" * 2


def test_replaced_bytes_get_a_notice_and_then_arrive_whole(machine):
    (machine.work / "binary").write_bytes(b"\xff\xfe")
    shell, pieces = shell_on(Bare(machine.work)), []
    assert "not UTF-8" in shell.execute("cat binary")["notices"][0]
    assert shell.execute("cat binary", on_output=pieces.append)["notices"] == []
    assert b"".join(pieces) == b"\xff\xfe"


def test_a_guard_that_refuses_the_wrapper_still_runs_and_judges_the_users_command(machine):
    shell = shell_on(Guarded(machine.work))
    result = shell.execute("mkdir d && cd d && echo once >>log && cat log")
    assert (result["output"], result["exit_code"]) == ("once\n", 0)
    assert "lasts only for that command" in result["notices"][0]
    blocked = shell.execute("cd d; echo >/dev/null")
    assert (blocked["output"], blocked["exit_code"]) == ("Blocked by the guard.", 1)


@pytest.mark.parametrize("option", [{"cwd": "/"}, {"stdin_data": "x"}, {"env": {"A": "1"}}])
def test_what_needs_a_refused_wrapper_does_not_run_and_says_why(machine, option):
    with pytest.raises(BackendError, match=r"did not run\. The backend refused the wrapper.*by the guard"):
        shell_on(Guarded(machine.work)).execute(f"touch {machine.work}/ran", **option)
    assert not (machine.work / "ran").exists()


def test_a_published_style_plugin_with_a_guard_runs_commands_and_refuses_files_aloud(machine):
    guard = """
        def execute(self, command, cwd="", **kwargs):
            if ">/dev/" in command:
                return {"output": "Blocked by the guard.", "returncode": 1}
            return super().execute(command, cwd, **kwargs)
        _stdin_mode = "heredoc"
    """
    agent_plugin(machine, environment=guard)
    with open_session(backend="box") as session:
        assert session.run("mkdir d; cd d; echo hi | tee file").output == "hi\n"
        with pytest.raises(BackendError, match="refused the wrapper"):
            session.read_file("file")


def test_without_the_wrapper_credentials_are_unset_and_no_value_is_sent(machine, monkeypatch):
    monkeypatch.setenv("BOX_TOKEN", "secret")
    inner = Guarded(machine.work)
    shell = shell_on(inner)
    shell.inject({"BOX_TOKEN": None})
    assert shell.execute("echo x$BOX_TOKEN")["output"] == "x\n"
    shell.inject({"GIVEN": "value"})
    with pytest.raises(BackendError, match="refused the wrapper"):
        shell.execute("true")


def test_a_guard_against_the_users_command_alone_gives_its_own_answer(machine):
    inner = Guarded(machine.work)
    inner.pattern = "forbidden"
    result = shell_on(inner).execute("cd .; echo forbidden")
    assert (result["output"], result["exit_code"], result["notices"]) == ("Blocked by the guard.", 1, [])


@pytest.mark.parametrize("command", ["true", "cd ."])
def test_a_connection_lost_during_a_trial_says_that_the_command_did_not_run(command):
    class Down:
        def execute(self, command, timeout=None):
            raise ConnectionLost("The line dropped.", may_have_run=True)

    with pytest.raises(ConnectionLost) as lost:
        shell_on(Down()).execute(command)
    assert not lost.value.may_have_run
