"""Processes beside the shell on a real Docker daemon: in an image with perl, and in one without."""

import threading
from contextlib import ExitStack

import pytest

from hermes_core import Unsupported
from hermes_sdk import InputError, QuotaError
from tests.support.engines import scenarios
from tests.support.engines.engines import BUSYBOX, DEBIAN, Docker
from tests.support.engines.registry import stalled_image
from tests.support.engines.use import User, marks, running
from tests.support.machine import wait_until
from tests.support.plugins import install_plugin

pytestmark = marks(Docker)
both_images = pytest.mark.parametrize("image", [DEBIAN, BUSYBOX])
FLOOD = "seq 200 260 | xargs -P61 -n1 sleep"


@pytest.fixture(scope="module")
def docker():
    with running(Docker) as engine:
        yield engine


@pytest.fixture
def image():
    return DEBIAN


@pytest.fixture
def user(docker, machine, monkeypatch, image):
    return User(machine, monkeypatch, docker.settings | {"docker_image": image}, docker.environ)


def add_guest(session):
    session.run("echo guest:x:1234:1235::/tmp:/bin/sh >>/etc/passwd; echo guest:x:1235: >>/etc/group")


@both_images
def test_nothing_waits_for_the_foreground_command(user):
    with user.session() as session:
        scenarios.nothing_waits_for_the_foreground(session)


@pytest.mark.parametrize("used", [{"docker_pids_limit": 500}, {"container_memory": 256}], ids=str)
def test_only_a_setting_that_it_uses_replaces_the_sandbox(user, used):
    with user.session() as session:
        scenarios.only_a_used_setting_replaces_the_sandbox(session, user.set, **used)


def test_a_cancel_ends_a_pull(user, docker):
    with stalled_image(docker.directory) as (image, is_being_pulled):
        user.set(docker_image=image)
        with user.session() as session:
            scenarios.a_cancel_ends_the_creation(session, is_being_pulled)
    assert user.sandboxes() == {}


@both_images
def test_a_process_runs_as_another_user_with_its_streams_and_the_exports(user):
    script = 'id -u; id -g; echo "$HOME $GIVEN"; cat /dev/stdin >/dev/stderr; test ! -w /etc/passwd && exit 7'
    with user.session() as session:
        add_guest(session)
        session.run("export GIVEN=exported")
        for name in ("guest", "1234"):
            done = session.exec(script, user=name, stdin=b"\0in")
            assert (done.stdout, done.stderr, done.exit_code) == (b"1234\n1235\n/tmp exported\n", b"\0in", 7)
        assert session.exec(["id", "-u"]).stdout == b"0\n"
        with pytest.raises(InputError, match="no user 'stranger'"):
            session.exec("true", user="stranger")


@both_images
def test_a_timeout_kills_all_of_another_users_process(user):
    with user.session() as session:
        add_guest(session)
        scenarios.another_users_process_is_killed_whole(session, "guest")


@both_images
def test_closing_ends_another_users_daemon_in_a_container_that_stays(user):
    user.set(container_persistent=True)
    with user.session() as stays:
        add_guest(stays)
        with user.session() as leaves:
            leaves.exec("setsid sleep 985 >/dev/null 2>&1 &", user="guest")
            wait_until(lambda: scenarios.count_sleeping(stays, 985) == 1)
        assert scenarios.count_sleeping(stays, 985) == 0


def test_a_container_that_does_not_run_as_root_refuses_another_user(user):
    user.set(docker_extra_args=["--user=1234"], cwd="/tmp")
    with user.session() as session, pytest.raises(Unsupported, match="cannot switch users"):
        session.exec("true", user="nobody")


def test_a_container_that_could_not_kill_another_users_process_refuses_to_start_it(
    user, machine, monkeypatch
):
    source = f"""
        from hermes_sdk import StreamEnvironment, TerminalEnvironmentProvider, hookimpl

        class Provider(TerminalEnvironmentProvider):
            name = "nokill"

            def create_environment(self, *, cwd, timeout, **kwargs):
                prefix = "docker run --rm -i --cap-drop=KILL {DEBIAN}".split()
                return StreamEnvironment(prefix=prefix, cwd=cwd, timeout=timeout, scope=self.scope)

        @hookimpl
        def hermes_terminal_providers():
            return [Provider()]
    """
    install_plugin(machine, "nokill", source)
    monkeypatch.syspath_prepend(machine.site)
    with user.session(backend="nokill") as session:
        assert session.run("setpriv --reuid=1234 id -u").output == "1234\n"
        with pytest.raises(Unsupported):
            session.exec("sleep 900", user="nobody", timeout=1)


@both_images
@pytest.mark.parametrize("call", ["run", "exec"])
def test_a_timeout_ends_what_has_filled_the_limit_of_processes(user, call):
    user.set(docker_pids_limit=40)
    with user.session() as session:
        for _ in range(2):
            assert getattr(session, call)(FLOOD, timeout=2).exit_code == 124
            assert session.run("echo next").output == "next\n"
            assert scenarios.count_sleeping(session, "2[0-9][0-9]") == 0


@pytest.mark.parametrize(
    ("image", "call"),
    [
        (DEBIAN, "run"),
        (DEBIAN, "exec"),
        (BUSYBOX, "exec"),
        (BUSYBOX, "run"),
    ],
)
def test_a_session_that_does_not_fit_is_told_so_and_the_others_go_on(user, call):
    user.set(docker_pids_limit=40, container_persistent=True)
    with ExitStack() as stack:
        sessions = []
        with pytest.raises(QuotaError, match="limit of processes"):
            for _ in range(40):
                sessions.append(stack.enter_context(user.session()))
                assert getattr(sessions[-1], call)("echo fits", timeout=10).exit_code == 0
        for session in sessions[1:-1]:
            session.close()
        assert sessions[0].run("echo still").output == "still\n"
        assert getattr(sessions[-1], call)("echo now").exit_code == 0


@both_images
@pytest.mark.parametrize("call", ["run", "exec"])
def test_a_new_session_on_a_container_with_no_room_at_all_is_told_so(user, docker, call):
    user.set(docker_pids_limit=40, container_persistent=True)
    with user.session() as first, user.session() as second:
        first.run("true")
        docker("update", "--pids-limit=1", docker("ps", "--quiet"))
        with pytest.raises(QuotaError, match="limit of processes"):
            getattr(second, call)("true")
        docker("update", "--pids-limit=40", docker("ps", "--quiet"))
        assert getattr(second, call)("true").exit_code == 0


@both_images
def test_a_cancel_ends_a_process_that_has_filled_the_limit(user):
    user.set(docker_pids_limit=40)
    with user.session() as session:
        session.exec("true")
        threading.Timer(2, session.cancel).start()
        assert session.exec(FLOOD).cancelled
        assert scenarios.count_sleeping(session, "2[0-9][0-9]") == 0
