"""`terminal.network` on real Docker and podman."""

import socket

import pytest

from hermes_core import ConfigError, Unsupported, build_image
from hermes_core.backends.docker import DockerProvider
from tests.support.engines.engines import BUSYBOX, DEBIAN, Podman
from tests.support.engines.requirements import CACHE
from tests.support.engines.use import User, marks, running, scope_for
from tests.support.engines.workbench import WORKBENCH, WorkbenchDocker
from tests.support.machine import wait_until, write
from tests.support.network import allowlist_settings, only_the_allowlist_is_reached, resolve_test_names
from tests.support.ports import server_is_reached

INTERFACES = "grep -o '^ *[a-z0-9]*:' /proc/net/dev"


class WorkbenchPodman(Podman):
    built = WorkbenchDocker.built
    settings = WorkbenchDocker.settings

    def started(self):
        super().started()
        self("import", CACHE / "workbench.tar", WORKBENCH)


ENGINES = [pytest.param(kind, marks=marks(kind), id=kind.name) for kind in (WorkbenchDocker, WorkbenchPodman)]
on_both = pytest.mark.parametrize("engine", ENGINES, indirect=True, scope="module")
on_docker = pytest.mark.parametrize("engine", ENGINES[:1], indirect=True, scope="module")


@pytest.fixture(scope="module")
def engine(request):
    with running(request.param) as engine:
        yield engine


@pytest.fixture
def user(engine, machine, monkeypatch):
    return User(machine, monkeypatch, engine.settings, engine.environ)


@on_both
def test_only_the_allowlist_is_reached(user, machine, monkeypatch):
    resolve_test_names(monkeypatch)
    with user.session(cwd="/root", settings=allowlist_settings(machine)) as session:
        assert "no network" not in session.prompt_hints().splitlines()[0]
        only_the_allowlist_is_reached(session, machine)


@on_docker
def test_an_image_without_perl_can_have_no_network_but_no_allowlist(user):
    user.set(docker_image=BUSYBOX, network="none")
    assert user.run(INTERFACES).split() == ["lo:"]
    user.set(network="allowlist", network_allow=["files.test"])
    with pytest.raises(Unsupported, match="perl"):
        user.run("true")
    assert user.sandboxes() == {}


@on_docker
@pytest.mark.parametrize("image", [WORKBENCH, BUSYBOX])
def test_a_port_is_exposed_without_a_network(user, image):
    user.set(docker_image=image, docker_network=False)
    with user.session() as session:
        server_is_reached(session)


@on_docker
def test_a_pinned_rule_holds_for_a_kept_container_a_snapshot_and_a_build(user, machine):
    user.set(docker_image=BUSYBOX, container_persistent=True)
    with user.session() as session:
        assert "eth0:" in session.run(INTERFACES).output
        saved = session.snapshot()
    user.pin(network="none")
    write(machine.work / "Dockerfile", f"FROM {BUSYBOX}\nRUN {INTERFACES} >/at-build")
    assert user.run(INTERFACES).split() == ["lo:"]
    with user.session(snapshot=saved.id) as session:
        assert session.run(INTERFACES).output.split() == ["lo:"]
    with user.session(fresh=True, image=build_image(".")) as session:
        assert session.read_file("/at-build").split() == [b"lo:"]


@on_docker
def test_a_container_that_has_a_network_is_not_resumed_under_the_same_name(engine, machine):
    def create(network):
        scope = scope_for(
            engine, machine.home, docker_image=DEBIAN, container_persistent=True, network=network
        )
        return DockerProvider().bind(scope).create_environment(cwd="/", timeout=60, task_id="same")

    create("default").cleanup()
    with pytest.raises(ConfigError, match="has a network"):
        create("none")


@on_docker
@pytest.mark.parametrize(
    "argument",
    [
        *("--net=host", "--network=bridge", "--network=container:x", "--pod=x", "--privileged"),
        *("--cap-add=SYS_ADMIN", "--pid=host", "--ipc=container:x", "--device=/dev/null", "--volumes-from=x"),
        *(
            "--use-api-socket",
            "--log-driver=syslog",
            "--security-opt=seccomp=unconfined",
            "--not-yet-invented",
        ),
        "--mount=type=volume,dst=/x,volume-opt=device=/run",
        "--mount=type=BIND,src=/run,dst=/x",
        "--mount=type=bind,source=/usr,src=/run,dst=/x",
        *("--mount=type=bind,src=/run,dst=/x", "-v/:/x:ro", "-v/proc/1:/x"),
    ],
)
def test_an_extra_argument_that_could_lead_out_is_refused(user, argument):
    user.set(network="none", docker_extra_args=[argument])
    with pytest.raises(ConfigError, match="network: none"):
        user.run("true")


@on_both
def test_a_mount_is_refused_only_if_it_could_lead_out(user, engine, machine):
    shared = machine.root / "shared"
    write(shared / "below" / "file", "seen")
    (machine.root / "link").symlink_to(shared)
    engine("volume", "create", "--opt=type=tmpfs", "--opt=device=tmpfs", "special")
    user.set(docker_image=BUSYBOX, network="none", docker_extra_args=["--network=none", "--group-add=7"])
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(shared / "below" / "s"))
        for source in (shared / "below" / "s", shared, machine.root / "link", "special"):
            user.set(docker_volumes=[f"{source}:/x:ro"])
            with pytest.raises(ConfigError, match="could get round"):
                user.run("true")
        user.pin(docker_volumes=[f"{shared}:/x"])
        assert user.run("cat /x/below/file") == "seen"
    user.pin()
    user.set(docker_volumes=[f"{shared}:/x", "plain:/y"])
    assert user.run("cat /x/below/file") == "seen"


@on_docker
def test_the_engines_socket_is_refused_and_doctor_says_the_same(user, engine):
    user.set(network="none", docker_volumes=[f"{engine.directory}:/x"])
    assert "docker.sock" in user.failure()


@on_docker
def test_an_allowlist_does_not_open_what_docker_network_closed(user):
    user.set(network="allowlist")
    with user.session() as session:
        session.run("true")
        user.pin(docker_network=False)
        wait_until(lambda: not user.sandboxes(), timeout=120)
        for call in (lambda: session.run("true"), user.session):
            with pytest.raises(ConfigError, match="docker_network is false"):
                call()
