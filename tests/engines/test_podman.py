"""The docker backend on real podman."""

import pytest

from hermes_core.backends.docker import DockerProvider
from hermes_sdk import ConfigError
from hermes_sdk.testing import ProviderConformance
from tests.support.engines.engines import Podman
from tests.support.engines.registry import NEEDS_LOGIN, PULLABLE
from tests.support.engines.use import User, marks, running, scope_for

pytestmark = marks(Podman)


@pytest.fixture(scope="module")
def podman():
    with running(Podman) as engine:
        yield engine


@pytest.fixture
def user(podman, machine, monkeypatch):
    return User(machine, monkeypatch, podman.settings, podman.environ)


@pytest.fixture(scope="class")
def provider(podman, tmp_path_factory):
    return DockerProvider().bind(scope_for(podman, tmp_path_factory.mktemp("kit")))


class TestPodman(ProviderConformance):
    level = "full"


def test_doctor_and_run_both_find_podman_where_there_is_no_docker(user, podman, machine, monkeypatch):
    monkeypatch.delenv("HERMES_DOCKER_BINARY")
    only_podman = {"PATH": str(podman.bin)}
    assert machine.hermes("run", "echo $container", env=only_podman).stdout == "podman\n"
    doctor = machine.hermes("doctor", env=only_podman)
    assert doctor.returncode == 0, doctor.stdout
    assert "podman" in doctor.stdout


def test_hardening_and_limits_hold(user):
    user.set(container_memory=64)
    script = "grep -E '^(CapBnd|NoNew)' /proc/self/status; head -c 300m /dev/zero | tail; echo $?"
    words = user.run(script).split()
    assert (words[:4], words[-1]) == (["CapBnd:", "00000000000000eb", "NoNewPrivs:", "1"], "137")


def test_a_persistent_container_is_resumed_only_with_its_own_settings(user):
    user.set(container_persistent=True)
    user.run("echo kept > /made")
    assert user.run("cat /made") == "kept\n"
    user.set(container_memory=2048)
    with pytest.raises(ConfigError, match="container_memory was 5120"):
        user.run("true")


def test_a_pull_shows_progress(user):
    user.set(docker_image=PULLABLE)
    assert user.run("echo hi") == "hi\n"
    assert any(text.startswith(f"Pulling {PULLABLE}: Copying blob") for text in user.told)


def test_a_refused_pull_gives_the_remedy(user):
    user.set(docker_image=NEEDS_LOGIN)
    assert "`podman login`" in user.failure()


def test_a_short_name_means_docker_hub_as_it_does_for_docker(user, machine):
    user.set(docker_image="hub/busybox:1", container_persistent=True)
    assert machine.hermes("doctor").returncode == 0
    assert user.run("echo kept > /made") == ""
    user.told.clear()
    assert (user.run("cat /made"), user.told) == ("kept\n", [])
