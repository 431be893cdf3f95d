"""What each setting does to a container on a real Docker daemon."""

import json
import os
import shutil
import socket
import zipfile

import pytest

from hermes_core.backends.docker import DockerProvider
from hermes_sdk.testing import ProviderConformance
from tests.support.engines.engines import BUSYBOX, DEBIAN, Docker
from tests.support.engines.registry import NEEDS_LOGIN, NOT_IN_REGISTRY, PULLABLE
from tests.support.engines.requirements import CACHE
from tests.support.engines.use import User, marks, running, scope_for
from tests.support.machine import write

pytestmark = marks(Docker)


@pytest.fixture(scope="module")
def docker():
    with running(Docker) as engine:
        yield engine


@pytest.fixture
def user(docker, machine, monkeypatch):
    return User(machine, monkeypatch, docker.settings, docker.environ)


def only_container(docker):
    [container] = json.loads(docker("inspect", *docker("ps", "--quiet").split()))
    return container


@pytest.fixture(scope="class")
def provider(docker, tmp_path_factory):
    return DockerProvider().bind(scope_for(docker, tmp_path_factory.mktemp("kit")))


class TestDebian(ProviderConformance):
    level = "full"


class TestBusybox(TestDebian):
    level = "required"
    create_arguments = {"image": BUSYBOX}


def test_a_pinned_backend_image_and_variable_hold_against_the_users_config(user, machine):
    user.pin(backend="docker", docker_image=DEBIAN, docker_env={"ADMIN": "pinned"})
    user.set(backend="local", docker_image=BUSYBOX, docker_env={"MINE": "kept", "ADMIN": "mine"})
    done = machine.hermes("run", "echo inside > ~/note; cat ~/note /etc/debian_version; echo $ADMIN $MINE")
    note, version, variables = done.stdout.splitlines()
    assert (done.returncode, note, variables) == (0, "inside", "pinned kept")
    assert version.startswith("12.")
    assert [path.name for path in machine.user_home.iterdir()] == [".hermes"]


def test_the_container_is_hardened(user):
    status = dict(
        line.split(":\t")
        for line in user.run("grep -E '^(Cap|NoNew|Seccomp:)' /proc/self/status").splitlines()
    )
    # CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID and SETUID
    assert int(status["CapBnd"], 16) == sum(1 << bit for bit in (0, 1, 3, 5, 6, 7))
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    setuid = "install -m 4755 /usr/bin/id /id; setpriv --reuid 1000 --regid 1000 --clear-groups /id -u"
    assert user.run(f"cat /proc/1/comm; {setuid}") == "docker-init\n1000\n"


def test_snap_compatibility_gives_up_only_the_init_process_and_no_new_privileges(user):
    user.set(docker_snap_compat=True)
    output = user.run("cat /proc/1/comm; grep -E '^(CapBnd|NoNew)' /proc/self/status")
    assert output.split() == ["sleep", "CapBnd:", "00000000000000eb", "NoNewPrivs:", "0"]


def test_apt_pip_and_npm_install_packages(user, machine):
    tools = CACHE / "installers"
    write(
        machine.work / "deb/DEBIAN/control",
        "Package: hi\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: t\n",
    )
    write(
        machine.work / "deb/DEBIAN/postinst", "#!/bin/sh\nuseradd -r hi && install -d -o hi -m 2750 /var/hi\n"
    ).chmod(0o755)
    write(machine.work / "npm/package.json", '{"name": "hi", "version": "1.0.0"}')
    write(machine.work / "npm/index.js", 'console.log("from npm")')
    with zipfile.ZipFile(machine.work / "hi-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("hi.py", 'print("from pip")')
        wheel.writestr("hi-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: hi\nVersion: 1\n")
        wheel.writestr(
            "hi-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("hi-1.dist-info/RECORD", "")
    user.set(docker_volumes=[f"{tools}:{tools}:ro", f"{machine.work}:/given:ro"])
    script = f"""
        set -e; PATH=$PATH:{tools}/bin; mkdir /repo; cd /repo
        cp -r /given/deb /given/npm .; dpkg-deb --build deb hi.deb
        {{ cat deb/DEBIAN/control; echo "Filename: ./hi.deb"; stat -c 'Size: %s' hi.deb
           echo "SHA256: $(sha256sum <hi.deb | cut -c1-64)"; }} >Packages
        echo 'deb [trusted=yes] copy:/repo ./' >/etc/apt/sources.list
        apt-get update; apt-get install -y hi
        python -m pip install --user --no-index /given/*.whl
        npm install --offline --no-audit --install-links ./npm
        stat -c '%U' /var/hi; python -c 'import hi'; node -e 'require("hi")'
    """
    output = user.run(script)
    assert output.splitlines()[-3:] == ["hi", "from pip", "from npm"]
    assert "unsandboxed" not in output  # apt could drop to its own user


def test_limits_are_enforced(user, docker):
    user.set(container_cpu=0.5, container_memory=64, docker_pids_limit=40, docker_shm_size="8m")
    with user.session() as session:
        assert session.run("df --output=size -m /dev/shm | tail -1").output.strip() == "8"
        assert only_container(docker)["HostConfig"]["NanoCpus"] == 500_000_000
        assert session.run("head -c 300m /dev/zero | tail").exit_code == 137
        forks = session.run(
            "perl -e 'for (1..99) { my $p = fork // die qq(refused $_); $p or sleep 2, exit }'"
        )
        assert 20 < int(forks.output.split()[1]) < 40


def test_a_limit_that_the_engine_cannot_enforce_is_reported(user, docker, machine):
    user.set(container_disk=100)
    with user.session() as session:
        session.run("true")
        enforced = bool(only_container(docker)["HostConfig"].get("StorageOpt"))
    reports = [text for text in user.told if text.startswith("terminal.container_disk (100) is not enforced")]
    assert len(reports) == (0 if enforced else 1)
    if not enforced:
        assert reports[0] in machine.hermes("doctor", "--json").stdout


def test_an_extra_argument_that_replaces_a_limit_is_announced(user, docker):
    user.set(docker_extra_args=["-m", "6g"])
    with user.session() as session:
        session.run("true")
        assert only_container(docker)["HostConfig"]["Memory"] == 6 << 30
    assert "terminal.container_memory is not used: terminal.docker_extra_args has --memory=6g." in user.told


@pytest.mark.parametrize("network", [True, False])
def test_the_network_can_be_switched_off(user, network):
    user.set(docker_network=network)
    assert ("eth0" in user.run("ls /sys/class/net")) is network


@pytest.mark.parametrize("pinned", [False, True])
def test_a_network_option_cannot_undo_a_network_that_is_off(user, docker, pinned):
    (user.pin if pinned else user.set)(docker_network=False)
    user.set(docker_extra_args=["--network=host"])
    said = user.failure()
    assert "terminal.docker_extra_args" in said
    assert "terminal.docker_network" in said
    assert docker("ps", "--quiet") == ""


def test_the_container_is_the_same_whatever_action_comes_first(user, docker, monkeypatch):
    monkeypatch.setenv("FORWARDED", "2")
    user.set(docker_env={"SET": "1"}, docker_forward_env=["FORWARDED"], docker_network=False)
    user.set(docker_extra_args=["--hostname", "extra"])
    made = []
    for action in (
        lambda session: session.run("true"),
        lambda session: session.read_file("/etc/passwd"),
        lambda session: session.jobs.start("true"),
        lambda session: session.prompt_hints(),
    ):
        with user.session() as session:
            action(session)
            assert session.run("echo $SET $FORWARDED $HOSTNAME").output == "1 2 extra\n"
            made.append(only_container(docker)["HostConfig"])
    assert made == [made[0]] * 4
    assert made[0]["NetworkMode"] == "none"


def test_variables_stand_in_no_argument_list_and_not_in_the_container(user, docker, machine, monkeypatch):
    log = machine.root / "arguments"
    spy = write(
        machine.root / "spy/docker", f'#!/bin/sh\necho "$@" >>{log}\nexec {shutil.which("docker")} "$@"\n'
    )
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("TOK", "canary3")
    monkeypatch.setenv("NOT_FORWARDED", "canary5")
    user.set(docker_forward_env=["TOK", "UNSET"], docker_env={"SET": "canary4"})
    with user.session() as session:
        assert (
            session.run("echo ${TOK#canary}${SET#canary} ${NOT_FORWARDED-no} ${UNSET-no}").output
            == "34 no no\n"
        )
        assert "canary" not in json.dumps(only_container(docker))
    assert "exec --interactive" in log.read_text()
    assert "canary" not in log.read_text()


def test_the_working_directory_is_mounted_whatever_its_name(user, machine, monkeypatch):
    project = write(machine.work / 'a:b, "c"/given', "from the host\n").parent
    monkeypatch.chdir(project)
    user.set(docker_mount_cwd_to_workspace=True)
    assert user.run("pwd; cat given; echo back > made") == "/workspace\nfrom the host\n"
    assert (project / "made").read_text() == "back\n"


def test_files_belong_to_the_host_user_when_asked(user, machine, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 1234)
    monkeypatch.setattr(os, "getgid", lambda: 5678)
    machine.work.chmod(0o777)
    user.set(docker_run_as_host_user=True, docker_mount_cwd_to_workspace=True)
    assert user.run("touch made ~/writable; grep CapBnd /proc/self/status").split()[1] == "0" * 16
    made = (machine.work / "made").stat()
    assert (made.st_uid, made.st_gid) == (1234, 5678)


@pytest.mark.parametrize(
    "mount",
    [
        {"docker_volumes": ["HOST:/workspace"]},
        {"docker_mount_cwd_to_workspace": True},
        {"docker_extra_args": ["-v=HOST:/workspace"]},
        {"docker_extra_args": ["--volume=HOST:/workspace"]},
        {"docker_extra_args": ["--mount", "type=bind,src=HOST,dst=/workspace"]},
    ],
    ids=str,
)
def test_a_mount_turns_approvals_on(user, machine, mount):
    assert user.decision("rm -rf /workspace") == "allow"
    write(machine.work / "precious", "")
    user.set(**json.loads(json.dumps(mount).replace("HOST", str(machine.work))))
    assert user.run("ls /workspace") == "precious\n"
    assert user.decision("rm -rf /workspace") == "ask"


def test_a_pull_shows_progress_and_happens_once(user, docker, machine):
    user.set(docker_image=PULLABLE)
    first = machine.hermes("run", "echo hi")
    assert first.stdout == "hi\n"
    assert f"Pulling {PULLABLE}: " in first.stderr
    assert "Pulling" not in machine.hermes("run", "true").stderr
    docker("rmi", PULLABLE)
    assert f"{PULLABLE} is pulled on first use" in machine.hermes("doctor", "--json").stdout


@pytest.mark.parametrize(
    ("image", "remedy"), [(NOT_IN_REGISTRY, "Set terminal.docker_image"), (NEEDS_LOGIN, "`docker login`")]
)
def test_an_image_that_cannot_be_pulled_gives_the_remedy(user, image, remedy):
    user.set(docker_image=image)
    said = user.failure()
    assert f"The image {image} could not be pulled" in said
    assert remedy in said


def test_a_stopped_daemon_gives_the_remedy(user, machine):
    said = user.failure(env={"DOCKER_HOST": f"unix://{machine.root}/stopped.sock"})
    assert "The docker engine does not answer" in said
    assert "systemctl start docker" in said


def test_a_socket_that_the_user_may_not_open_gives_the_remedy(user, docker):
    address = docker.directory / "closed.sock"
    with socket.socket(socket.AF_UNIX) as closed:
        closed.bind(str(address))
        address.chmod(0)
        unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        assert "Join the docker group" in user.failure(
            env={"DOCKER_HOST": f"unix://{address}"}, prefix=unprivileged
        )


def test_a_docker_context_selects_the_engine(user, docker, machine, monkeypatch):
    config = ("--config", machine.user_home / ".docker")
    docker(*config, "context", "create", "private", "--docker", f"host={os.environ['DOCKER_HOST']}")
    docker(*config, "context", "use", "private")
    monkeypatch.setenv("DOCKER_CONFIG", str(config[1]))
    monkeypatch.setenv("DOCKER_CONTEXT", "private")
    monkeypatch.delenv("DOCKER_HOST")
    assert user.run("cat /proc/1/comm") == "docker-init\n"
