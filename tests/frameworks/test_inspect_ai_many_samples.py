"""`inspect eval` with 40 samples, 10 at a time, on real engines."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from tests.frameworks.support import as_user, run_script
from tests.support.engines.engines import DEBIAN, Kubernetes
from tests.support.engines.use import running
from tests.support.machine import wait_until

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def kubectl():
    with running(Kubernetes) as engine:
        yield engine


@pytest.fixture(params=["docker", "kubectl"])
def sandboxes(request, machine, monkeypatch):
    """Selects the engine, and asks the engine itself what there is."""
    engine = request.getfixturevalue(request.param)
    user = as_user(machine, monkeypatch, engine)
    if request.param == "docker":
        return lambda: engine("ps", "--all", "--quiet").split()
    settings = {"image": DEBIAN, "cpu_request": 0.01, "memory_request": 16}
    user.config["plugins"] = {"enabled": ["kubernetes"], "entries": {"kubernetes": {"settings": settings}}}
    user.set()

    def pods():
        found = json.loads(engine("get", "pods", "--output=json"))["items"]
        return [pod["metadata"]["name"] for pod in found if "deletionTimestamp" not in pod["metadata"]]

    return pods


@contextmanager
def evaluating(*options):
    task = shutil.copy(Path(__file__).with_name("many_samples.py"), ".")
    argv = [Path(sys.executable).with_name("inspect"), "eval", task, "--model=none", "--max-samples=10"]
    process = subprocess.Popen(
        [*argv, "--display=plain", *options], stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(process, condition):
    wait_until(lambda: process.poll() is not None or condition(), timeout=600)
    assert process.poll() is None


def the_log():
    [path] = Path("logs").glob("*.eval")
    return read_eval_log(path)


def test_no_sample_sees_the_files_of_another_and_nothing_is_left(sandboxes):
    with evaluating() as process:
        assert process.wait() == 0
    log = the_log()
    assert log.status == "success", log.error.traceback
    assert {sample.output.completion.strip() for sample in log.samples} == {
        f"mark-{number} /tmp/mark-{number}" for number in range(40)
    }
    assert sandboxes() == []


@pytest.mark.parametrize("moment", ["while sandboxes start", "while commands run"])
def test_ctrl_c_leaves_nothing(sandboxes, machine, moment):
    hanging = machine.work / "hanging"
    with evaluating("-T", f"hang={hanging}") as process:
        wait_for(process, sandboxes if "start" in moment else hanging.exists)
        assert "start" in moment or len(sandboxes()) == 10
        os.killpg(process.pid, signal.SIGINT)
        process.wait()
    assert the_log().status == "cancelled"
    assert sandboxes() == []


@pytest.mark.parametrize("sandboxes", ["docker"], indirect=True)
def test_what_a_killed_eval_left_is_removed_by_inspect_sandbox_cleanup(sandboxes, machine):
    hanging = machine.work / "hanging"
    with evaluating("-T", f"hang={hanging}") as process:
        wait_for(process, hanging.exists)
    assert len(sandboxes()) == 10
    assert run_script("inspect sandbox cleanup hermes").count("Cleaned up") == 10
    assert sandboxes() == []
