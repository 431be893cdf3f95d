"""Fresh sandboxes, snapshots and builds on real Docker and podman."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core import (
    BackendError,
    BackendUnavailable,
    Cancelled,
    InputError,
    SandboxGone,
    build_image,
    prune_sandboxes,
    remove_snapshot,
)
from hermes_core.config import PinnedError
from tests.support.engines.engines import BUSYBOX, DEBIAN, FAMILY, WHERE, Docker, Podman
from tests.support.engines.use import User, marks, running, wait_for_client_to_end
from tests.support.forks import eight_forks_diverge
from tests.support.machine import wait_until, write
from tests.support.processes import processes_with

DEV = "test.local/dev:1"


ENGINES = [pytest.param(kind, marks=marks(kind), id=kind.name) for kind in (Docker, Podman)]
on_both = pytest.mark.parametrize("engine", ENGINES, indirect=True, scope="module")
on_docker = pytest.mark.parametrize("engine", ENGINES[:1], indirect=True, scope="module")


@pytest.fixture(scope="module")
def engine(request):
    with running(request.param) as engine:
        yield engine


@pytest.fixture
def user(engine, machine, monkeypatch):
    return User(machine, monkeypatch, engine.settings, engine.environ)


@pytest.fixture
def left(engine):
    """The containers and images that the test has added."""

    def listed():
        return {*engine("ps", "--all", "--quiet").split(), *engine("images", "--all", "--quiet").split()}

    before = listed()
    return lambda: listed() - before


@on_docker
def test_eight_forks_diverge_and_leave_nothing(user, engine, left):
    with user.session(fresh=True) as session:
        eight_forks_diverge(session)
    assert not left()


@on_docker
def test_a_fresh_container_has_its_image_is_never_replaced_and_is_pruned_after_a_crash(user, engine, left):
    user.set(container_persistent=True)
    with user.session(fresh=True) as session:
        session.run("true")
        engine("rm", "--force", *left())
        wait_for_client_to_end()
        for _ in range(2):
            with pytest.raises(SandboxGone):
                session.run("true")
    crash = f"s = h.open_session(fresh=True, image={BUSYBOX!r}); f = s.fork(); f.run(':')"
    crash += "; os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", f"import os, hermes_core as h; {crash}"]).returncode == -9
    assert BUSYBOX in engine("ps")
    assert len(prune_sandboxes()) == 3 and not left()


@pytest.mark.parametrize("extra", [[], ["--env=EXTRA=extra-8f3a1c9d", "--label=x=label-8f3a1c9d"]])
@on_both
def test_a_snapshot_has_no_credential_and_nothing_else_of_its_container(
    user, engine, machine, monkeypatch, left, extra
):
    monkeypatch.setenv("HANDED", "handed-8f3a1c9d")
    chosen = {
        "docker_forward_env": ["HANDED"],
        "docker_env": {"WRITTEN": "written-8f3a1c9d"},
        "docker_volumes": ["/scratch"],
        "docker_extra_args": ["--user=0", "--workdir=/srv", *extra],
    }
    with user.session(fresh=True, image=DEV, settings={"terminal": chosen}) as session:
        session.run('export COPY="x$HANDED"; echo kept >/made; touch /scratch/f /dev/shm/f; cd /')
        session.jobs.start("sleep 60")
        saved = session.snapshot()
    assert [text.partition(" (")[0] for text in saved.left_out] == [
        *("/scratch", "/dev/shm", "running processes", "the variable COPY")
    ]
    [tag] = engine("images", "--format={{.Repository}}:{{.Tag}}", "localhost/hermes-snapshot").split()
    described = engine("image", "inspect", tag) + engine("history", "--no-trunc", tag)
    assert (
        "8f3a1c9d" not in described
        and "hermes-"
        not in json.loads(engine("image", "inspect", tag))[0]["Config"]["Labels"]["hermes-terminal.task"]
    )
    with user.session(snapshot=saved.id, cwd=".") as session:
        assert session.run(f"cat /made; {WHERE}; env | grep 8f3a1c9d").output == f"kept\n{FAMILY[DEV]}\n"
        with session.fork() as fork:
            assert fork.run(f"cat /made; {WHERE}").output == f"kept\n{FAMILY[DEV]}\n"
    remove_snapshot(saved.id)
    assert not left()


@on_docker
def test_the_one_shot_engine_leaves_no_credential_in_the_files(user, engine, monkeypatch):
    monkeypatch.setenv("HANDED", "handed-8f3a1c9d")
    user.set(docker_image=BUSYBOX, env_passthrough=["HANDED"])
    with user.session(fresh=True) as session, ThreadPoolExecutor() as pool:
        session.jobs.start("sleep 60")
        pool.submit(session.exec, "touch /began; sleep 60")
        wait_until(lambda: not session.run("test -e /began").exit_code)
        with session.fork() as fork:
            assert (
                fork.run('find / -xdev -type f -exec grep -l "$HANDED" {} +; ls /began').output == "/began\n"
            )
        session.cancel()


@on_both
def test_a_snapshot_is_no_way_round_a_pinned_image(user, machine, left):
    with user.session(fresh=True, image=BUSYBOX) as session:
        saved = session.snapshot()
    user.pin(docker_image=DEBIAN)
    with pytest.raises(PinnedError, match="docker_image"):
        user.session(snapshot=saved.id)
    record = machine.home / "terminal" / "snapshots" / saved.id / "record.json"
    record.write_text(record.read_text().replace(BUSYBOX, DEBIAN))
    with user.session(snapshot=saved.id) as session, pytest.raises(BackendError, match="not a snapshot of"):
        session.run("true")
    remove_snapshot(saved.id)
    assert not left()


@on_both
def test_builds_of_one_context_at_once_give_an_image_to_run(user, machine):
    user.set(docker_network=False)
    write(machine.work / "task" / "data", "copied\n")
    steps = "COPY data /data\nRUN grep -o '^ *[a-z0-9]*:' /proc/net/dev >>/data"
    write(machine.work / "task" / "Other", f"FROM {BUSYBOX}\n{steps}")
    with ThreadPoolExecutor() as pool:
        [image] = set(pool.map(lambda _: build_image("task", "Other"), range(3)))
    with user.session(fresh=True, image=image) as session:
        assert session.run("cat /data").output.split() == ["copied", "lo:"]


@on_both
def test_a_build_says_why_it_failed(user, machine, monkeypatch):
    user.set(docker_network=False)
    with pytest.raises(InputError, match="There is no Dockerfile"):
        build_image(".")
    write(machine.work / "Dockerfile", f"FROM {BUSYBOX}\nRUN echo $((6 * 7)) is wrong; exit 1")
    with pytest.raises(InputError, match="42 is wrong"):
        build_image(".")
    monkeypatch.setenv("HERMES_DOCKER_BINARY", "no-such-engine")
    with pytest.raises(BackendUnavailable):
        build_image(".")
    user.pin(docker_image=DEBIAN)
    with pytest.raises(PinnedError):
        build_image(".")


@on_docker
def test_a_build_can_be_cancelled(user, engine, machine):
    write(machine.work / "Dockerfile", f"FROM {BUSYBOX}\nRUN sleep 654")
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        building = pool.submit(build_image, ".", cancel=cancel)
        try:
            wait_until(lambda: processes_with("cmdline", "sleep 654"), timeout=120)
        finally:
            cancel.set()
        with pytest.raises(Cancelled):
            building.result()
    wait_until(lambda: not processes_with("cmdline", "sleep 654"), timeout=120)
