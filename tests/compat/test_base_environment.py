import os
import signal
import threading

import pytest

from hermes_core.compat.modules.tools.environments import base
from hermes_core.compat.modules.tools.environments.base_output import _popen_bash, _ThreadedProcessHandle
from hermes_sdk import ConnectionLost

AWKWARD = "it's $HOME\nEND_OF_INPUT\n\udcff no newline"


class Host(base.BaseEnvironment):
    def get_temp_dir(self):
        return os.environ["HOME"]

    def _run_bash(self, cmd_string, *, login=False, timeout=120, stdin_data=None):
        return _popen_bash(["bash", "-c", cmd_string], stdin_data)

    def cleanup(self):
        pass


@pytest.fixture
def environment(machine):
    environment = Host(str(machine.work), 60)
    environment.init_session()
    return environment


def test_directory_and_exports_carry_over(environment, machine):
    environment.execute("mkdir 'a b' && cd 'a b' && export A=1")
    result = environment.execute("printf %s $A; false")
    assert result == {"output": "1", "returncode": 1, "cwd": f"{machine.work}/a b", "cwd_observed": True}
    assert environment.execute("pwd", "/")["output"] == "/\n"
    assert environment.execute("echo ran", "/nosuch")["returncode"] == 126


@pytest.mark.parametrize("mode", ["pipe", "heredoc"])
def test_stdin_arrives_byte_for_byte(environment, mode):
    environment._stdin_mode = mode
    assert environment.execute("cat # comment", stdin_data=AWKWARD)["output"] == AWKWARD


def test_staged_stdin_is_read_and_removed(environment):
    staged = environment._staged_stdin_path()
    environment.execute(f"echo staged >{staged}")
    assert environment.execute(environment._redirect_stdin_from_file("cat", staged))["output"] == "staged\n"
    assert not os.path.exists(staged)


def test_a_timeout_keeps_the_output_so_far(environment):
    result = environment.execute("echo before; exec sleep 600", timeout=3)
    assert (result["output"], result["returncode"]) == ("before\n", 124)


def test_a_blocking_run_bash_times_out_too(environment):
    release = threading.Event()
    environment._run_bash = lambda *args, **kwargs: release.wait()
    assert environment.execute("true", timeout=1)["returncode"] == 124
    release.set()


def test_a_background_job_does_not_hold_the_call(environment):
    result = environment.execute("sleep 600 & echo $!")
    os.kill(int(result["output"]), signal.SIGKILL)
    assert result["returncode"] == 0


def test_bounded_capture_keeps_head_and_tail(environment):
    output = environment.execute("seq 200000", bounded_capture=True)["output"]
    assert output.startswith("1\n2\n") and output.endswith("200000\n") and len(output) < 51_000
    assert len(environment.execute("seq 200000")["output"].split()) == 200_000


def test_a_transport_that_raises_gives_no_exit_code(environment):
    environment._run_bash = lambda *args, **kwargs: _ThreadedProcessHandle(lambda: 1 / 0)
    with pytest.raises(ConnectionLost, match="ZeroDivisionError") as raised:
        environment.execute("true")
    assert raised.value.may_have_run


def test_fetch_file_copies_bytes_up_to_its_limit(environment, machine):
    (machine.work / "a").write_bytes(bytes(range(256)))
    environment.fetch_file("a", machine.work / "b", max_bytes=256)
    assert (machine.work / "b").read_bytes() == bytes(range(256))
    assert environment.fetch_realpath("./a") == str(machine.work / "a")
    for path, cause in (("a", "larger"), ("nosuch", "not a readable")):
        with pytest.raises(base.FileFetchError, match=cause):
            environment.fetch_file(path, machine.work / "c", max_bytes=255)


def test_what_a_subclass_excludes_is_not_stored_in_the_snapshot(environment):
    environment._snapshot_excluded_passthrough_names = lambda: ("FORWARDED",)
    environment.execute("export FORWARDED=secret KEPT=yes")
    assert environment.execute("echo ${FORWARDED-gone} $KEPT")["output"] == "gone yes\n"
