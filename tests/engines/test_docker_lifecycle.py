"""Containers across processes, failures and crashes, on a real Docker daemon."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_sdk import BackendError, ConfigError, ConnectionLost
from tests.support.engines.engines import BUSYBOX, DEBIAN, Docker
from tests.support.engines.use import User, marks, running, wait_for_client_to_end
from tests.support.machine import HERMES

pytestmark = marks(Docker)


@pytest.fixture(scope="module")
def docker():
    with running(Docker) as engine:
        yield engine


@pytest.fixture
def user(docker, machine, monkeypatch):
    yield User(machine, monkeypatch, docker.settings, docker.environ)
    docker("rm", "--force", *docker("ps", "--all", "--quiet").split(), check=False)


def test_a_sandbox_that_is_not_kept_leaves_nothing(user, docker):
    user.set(docker_volumes=["/scratch"])
    user.run("touch /made")
    assert docker("ps", "--all", "--quiet") == docker("volume", "ls", "--quiet") == ""


def test_a_sandbox_that_is_not_kept_takes_few_calls_of_the_client(user, monkeypatch):
    verbs, start = [], subprocess.Popen.__init__

    def noted(self, argv, **options):
        verbs.extend(argv[1:2] if str(argv[0]).endswith("/docker") else ())
        start(self, argv, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", noted)
    monkeypatch.setattr("hermes_core.backends.docker.client._INFO_SECONDS", 3600)
    assert user.run("echo hi") == "hi\n"
    assert verbs == ["info", "create", "start", "container", "exec", "rm"]


def test_a_persistent_container_is_resumed_by_the_next_process(user, machine):
    user.set(container_persistent=True)
    assert machine.hermes("run", "echo kept > /made").returncode == 0
    assert list(user.sandboxes().values()) == ["stopped"]
    assert machine.hermes("run", "cat /made").stdout == "kept\n"


def test_persistence_across_processes_can_be_switched_off(user):
    user.set(container_persistent=True, docker_persist_across_processes=False)
    user.run("true")
    assert user.sandboxes() == {}


def test_processes_that_start_at_once_share_one_container(user, machine, docker):
    user.set(container_persistent=True)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda n: machine.hermes("run", f"touch /made-{n}"), range(4)))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 4
    assert user.run("cd /; echo made-*") == "made-0 made-1 made-2 made-3\n"


def test_a_container_with_other_settings_is_neither_reused_nor_deleted(user, machine):
    original = {
        "container_memory": 1024,
        "docker_image": DEBIAN,
        "docker_volumes": [],
        "docker_extra_args": [],
    }
    changes = {
        "container_memory": 2048,
        "docker_image": BUSYBOX,
        "docker_volumes": [f"{machine.work}:/w"],
        "docker_extra_args": ["--read-only"],
    }
    user.set(container_persistent=True, **original)
    user.run("echo work > /made")
    [task_id] = user.sandboxes()
    for key, value in changes.items():
        user.set(**{**original, key: value})
        with pytest.raises(ConfigError, match=rf"no longer matches the settings: terminal\.{key} was "):
            user.run("true")
    user.set(**original)
    assert user.run("cat /made") == "work\n"

    user.set(container_memory=2048)
    refusal = user.failure()
    assert "terminal.container_memory was 1024 and is now 2048" in refusal
    assert f"hermes sandboxes remove {task_id}" in refusal
    assert machine.hermes("sandboxes", "remove", task_id).returncode == 0
    assert user.run("test ! -e /made && echo new") == "new\n"


def test_a_changed_variable_needs_no_new_container(user):
    user.set(container_persistent=True, docker_env={"A": "1"})
    user.run("touch /made")
    user.set(docker_env={"A": "2"})
    assert user.run("echo $A /mad*") == "2 /made\n"


def test_a_container_from_an_earlier_build_of_the_image_is_announced(user, docker):
    docker("tag", DEBIAN, "test.local/moving:1")
    user.set(container_persistent=True, docker_image="test.local/moving:1")
    user.run("true")
    docker("tag", BUSYBOX, "test.local/moving:1")
    user.run("test -e /etc/debian_version")
    assert any("still runs an earlier build of test.local/moving:1" in text for text in user.told)


def test_each_mounted_project_has_a_container_of_its_own(user, machine, monkeypatch):
    user.set(container_persistent=True, docker_mount_cwd_to_workspace=True)
    for name in ("a", "b", "a"):
        (machine.work / name).mkdir(exist_ok=True)
        monkeypatch.chdir(machine.work / name)
        user.run(f"echo {name} >> /log; cp /log .")
    assert [(machine.work / name / "log").read_text() for name in "ab"] == ["a\na\n", "b\n"]


def test_a_container_that_cannot_start_does_not_stay_in_the_way(user, docker):
    user.set(container_persistent=True, docker_extra_args=["--user=nobody-by-this-name"])
    with pytest.raises(BackendError, match="nobody-by-this-name"):
        user.run("true")
    assert docker("ps", "--all", "--quiet") == ""


@pytest.mark.parametrize("image", [DEBIAN, BUSYBOX])
def test_a_timeout_ends_every_descendant_inside_the_container(user, docker, image):
    user.set(docker_image=image)
    with user.session() as session:
        result = session.run(
            "(sleep 901; :) & setsid sh -c 'sleep 902; :' & trap '' TERM; sleep 903", timeout=2
        )
        assert result.timed_out
        assert "sleep 90" not in docker("top", docker("ps", "--quiet"))
        assert session.run("echo next").output == "next\n"


@pytest.mark.parametrize("persistent", [False, True])
def test_a_container_removed_from_outside_is_replaced_with_a_notice(user, docker, persistent):
    user.set(container_persistent=persistent)
    with user.session() as session:
        session.run("touch /made")
        docker("rm", "--force", docker("ps", "--quiet"))
        wait_for_client_to_end()
        result = session.run("test ! -e /made && echo new")
    assert result.output == "new\n"
    assert any("lost" in notice for notice in result.notices)


def test_a_persistent_container_stopped_from_outside_comes_back_with_its_state(user, docker):
    user.set(container_persistent=True)
    with user.session() as session:
        session.run("cd /etc; export A=1; touch /made")
        docker("stop", docker("ps", "--quiet"))
        wait_for_client_to_end()
        assert session.run("echo $PWD $A /mad*").output == "/etc 1 /made\n"


def test_a_container_that_dies_under_a_command_gives_no_exit_code(user, docker):
    with user.session() as session, pytest.raises(ConnectionLost) as lost:
        session.run("echo started; sleep 900", on_output=lambda text: docker("kill", docker("ps", "--quiet")))
    assert lost.value.may_have_run


def test_pruning_removes_only_the_sandbox_of_a_process_that_crashed(user, docker, machine):
    def hold_sandbox(*options):
        argv = [*HERMES, *options, "run", "echo $HOSTNAME; sleep 900"]
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        return process, process.stdout.readline().strip()

    unlabelled = docker("run", "--detach", BUSYBOX, "sleep", "900")[:12]
    (crashed, _), (alive, in_use) = hold_sandbox(), hold_sandbox()
    with crashed, alive:
        try:
            crashed.kill()
            crashed.wait()
            assert len(docker("ps", "--quiet").split()) == 3
            assert machine.hermes("sandboxes", "prune").returncode == 0
            assert set(docker("ps", "--all", "--quiet").split()) == {unlabelled, in_use}
        finally:
            alive.terminate()


def test_a_profile_sees_only_its_own_containers(user, machine, monkeypatch):
    user.set(container_persistent=True)
    user.run("touch /made")
    other = machine.root / "other"
    other.mkdir()
    (other / "config.yaml").write_text((machine.home / "config.yaml").read_text())
    monkeypatch.setenv("HERMES_HOME", str(other))
    assert user.sandboxes() == {}
    assert user.run("test ! -e /made && echo own") == "own\n"
