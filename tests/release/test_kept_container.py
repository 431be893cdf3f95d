"""A container that a release kept, on a real Docker daemon."""

import json

import pytest

from tests.release.stored import hermes, restore
from tests.support.engines.engines import Docker
from tests.support.engines.use import marks, running

pytestmark = marks(Docker)


@pytest.fixture
def docker(monkeypatch):
    with running(Docker) as engine:
        for name, value in engine.environ.items():
            monkeypatch.setenv(name, value)
        yield engine


def test_a_kept_container_is_resumed_with_its_files_and_can_be_removed(release, machine, docker):
    made = restore(release, "kept_container", machine)["container"]
    labels = [f"--label={name}={value}" for name, value in made["Labels"].items()]
    options = [f"--name={made['Name']}", *labels, "--entrypoint", *made["Entrypoint"]]
    container = docker("run", "--detach", "--init", *options, made["Image"], *made["Cmd"]).split()[-1]
    docker("exec", container, "sh", "-c", "echo kept > /root/work")
    docker("stop", "-t", "0", container)

    [row] = json.loads(hermes(machine, "sandboxes", "list", "--json"))
    assert (row["backend"], row["status"]) == ("docker", "kept")
    assert made["Image"] in row["detail"]
    assert hermes(machine, "run", "cat ~/work") == "kept\n"
    assert hermes(machine, "run", "pwd") == "/root\n"
    assert docker("ps", "--all", "--quiet", "--no-trunc") == container

    hermes(machine, "sandboxes", "remove", row["task_id"])
    assert docker("ps", "--all", "--quiet") == ""
