"""Doctor, the list of backends and a run agree, over seeded mixtures of container settings and images."""

import os
import random

import pytest

from hermes_core.config import Launch, resolve
from hermes_core.diagnostics import backend_rows, doctor
from hermes_sdk import HermesError
from tests.support.engines.engines import FAMILY, Docker, Podman
from tests.support.engines.registry import NEEDS_LOGIN, NOT_IN_REGISTRY
from tests.support.engines.use import User, marks, running

SOUND = {
    "docker_image": list(FAMILY),
    "container_cpu": [0, 0.5, 1],
    "container_memory": [0, 256, 5120],
    "container_disk": [0, 100, 51200],
    "docker_pids_limit": [0, 64, 1024],
    "docker_shm_size": ["0", "64m", "1g"],
    "docker_volumes": [[], ["$HOME:/host:ro"], ["/scratch"]],
    "docker_env": [{}, {"PATH": "/opt/x:$PATH"}],
    "docker_extra_args": [[], ["-w", "/tmp"], ["--hostname=box"]],
    "docker_mount_cwd_to_workspace": [False, True],
    "docker_run_as_host_user": [False, True],
    "docker_snap_compat": [False, True],
    "cwd": ["", "/tmp", "/home/dev/project"],
}
# One engine may accept what the other refuses.
DOUBTFUL = [
    ("container_cpu", 4096),
    ("container_cpu", 0.001),
    ("container_memory", 2),
    ("docker_pids_limit", 2),
    ("docker_shm_size", "lots"),
    ("docker_image", NOT_IN_REGISTRY),
    ("docker_image", NEEDS_LOGIN),
    ("docker_image", "Not An Image"),
    ("docker_volumes", ["$NOT_SET/data:/data"]),
    ("docker_volumes", ["~:relative"]),
    ("docker_volumes", ["~:/host:sideways"]),
    ("docker_volumes", ["~/missing:/data"]),
    ("docker_volumes", ["~:/same", "./:/same"]),
    ("docker_extra_args", ["--no-such-option"]),
    ("docker_extra_args", ["--network=nowhere"]),
    ("docker_extra_args", ["--mount=type=bind,src=/no/such/place,dst=/data"]),
    ("docker_extra_args", ["--ulimit=nonsense"]),
    ("docker_extra_args", ["-e", "PATH=/opt/x:$PATH"]),
    ("allowed_backends", ["ssh"]),
]
ONLY_A_SANDBOX_CAN_TELL = [
    ("cwd", "/no/such/place"),
    ("docker_extra_args", ["--user=stranger"]),
    ("docker_extra_args", ["--device=/dev/no-such-device"]),
    ("docker_volumes", ["./:/bin"]),
]
SEED = int(os.environ.get("HERMES_TEST_SEED", "0"))


@pytest.fixture(
    scope="module", params=[pytest.param(kind, marks=marks(kind), id=kind.name) for kind in (Docker, Podman)]
)
def engine(request):
    with running(request.param) as engine:
        yield engine


@pytest.fixture
def user(engine, machine, monkeypatch, request):
    chance = random.Random(f"{SEED} {request.node.name}")
    drawn = {key: chance.choice(values) for key, values in SOUND.items()}
    return User(machine, monkeypatch, engine.settings | drawn, engine.environ)


def why_a_run_fails(user):
    try:
        user.run("true")
    except HermesError as error:
        return f"{error.message} {error.hint}"
    return ""


def errors(findings):
    return " ".join(f"{f.detail} {f.remedy}" for f in findings if f.level == "error")


@pytest.mark.parametrize("change", [*DOUBTFUL, *(("timeout", 100 + n) for n in range(4))], ids=str)
def test_whenever_a_run_fails_doctor_fails_too_and_names_the_setting(user, engine, change):
    key, value = change
    user.set(**{key: value})
    found = errors(doctor(Launch.capture()))
    [row] = backend_rows(resolve(Launch.capture()), builtins=False, seconds=120)
    assert engine("ps", "--all", "--quiet") == ""
    failure = why_a_run_fails(user)
    assert bool(found) == bool(failure) == (row.status != "ready"), (found, failure, row, user.config)
    assert not failure or (change in DOUBTFUL and f"terminal.{key}" in found), found


@pytest.mark.parametrize("change", ONLY_A_SANDBOX_CAN_TELL, ids=str)
def test_doctor_says_what_it_has_not_checked_and_live_fails(user, change):
    user.set(**dict([change]))
    plain = doctor(Launch.capture())
    assert why_a_run_fails(user)
    assert errors(plain) or any(f.label == "Not checked" and "--live" in f.detail for f in plain)
    assert errors(doctor(Launch.capture(), live=True))


def test_setup_does_not_call_a_backend_ready_that_cannot_run(user, machine):
    user.set(container_memory=2)
    done = machine.hermes("setup", "--backend", "docker")
    assert "commands cannot run yet: terminal.container_memory" in done.stderr
    assert "is ready" not in done.stdout
