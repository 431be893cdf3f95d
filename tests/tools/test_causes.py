"""A result whose cause it does not show gets a notice, and no other does."""

import sys

import pytest

from hermes_core import open_session
from hermes_core.sessions.sandboxes import causes
from hermes_core.sessions.sandboxes.causes import HELD_BACK, WANTED_A_TERMINAL, WANTED_INPUT
from tests.support.engines.engines import BUSYBOX, DEBIAN, Docker
from tests.support.engines.use import User, marks, running
from tests.support.machine import write
from tests.support.recording import Box

ALLOCATE = "dd if=/dev/zero of=/dev/null bs=300M count=1"


@pytest.fixture
def session(machine):
    with open_session() as session:
        session.run(f'python() {{ {sys.executable} "$@"; }}')
        yield session


def test_a_program_that_wanted_input_is_told_how_to_get_it(session, machine):
    write(machine.work / "stop.py", "breakpoint()\nprint(1)\n")
    for command in (
        "python -i",
        "python",
        "bash",
        "rm -i stop.py",
        "python -m pdb stop.py",
        "python stop.py",
        "python -c 'input(\"Name: \")'",
        "printf 'Go on? [y/N] '; read -r answer",
        "printf 'Continue? [Y/n] '; read -r answer || { echo Abort.; false; }",
    ):
        assert session.run(command).notices == [WANTED_INPUT], command
    assert session.exec([sys.executable, "-i"]).notices == [WANTED_INPUT]


def test_a_program_that_needs_a_terminal_is_told_how_to_get_one(session):
    for command in ("tty", "stty size", "read -r word </dev/tty"):
        assert session.run(command, stdin="x").notices == [WANTED_A_TERMINAL], command


def test_a_timeout_behind_a_filter_says_why_there_is_no_output(session):
    result = session.run("sleep 600 | tail -1", timeout=0.2)
    assert (result.output, result.notices) == ("", [HELD_BACK])
    assert session.run("sleep 600", timeout=0.2).notices == []


def test_ordinary_results_get_no_notice(session):
    for command in ("python -c 1", "echo not a tty", "echo '>>> 1'; false", "bash -c true", "echo Killed"):
        assert session.run(command).notices == [], command
    assert session.run("python", stdin="x = 1").notices == []
    assert session.run("printf 'Go on? [y/N] '; read -r answer", stdin="y\n").notices == []


def test_a_sandbox_that_does_not_tell_gets_a_guess_only_under_a_limit_that_was_chosen(machine, monkeypatch):
    monkeypatch.setattr(
        causes, "script", lambda name: "true"
    )  # a stand-in for a sandbox with no control groups
    for terminal, guesses in (("", []), ("container_memory: 64", [True])):
        Box(machine, terminal)
        with open_session() as session:
            notices = session.run("sh -c 'kill -9 $$'").notices
        assert ["perhaps" in notice and "64 MiB" in notice for notice in notices] == guesses


def test_a_pinned_editor_is_not_replaced_by_a_default(machine, monkeypatch):
    monkeypatch.setenv("EDITOR", "rvim")
    write(machine.managed / ".env", "EDITOR=rvim\n")
    with open_session() as session:
        assert session.run("echo $EDITOR").output == "rvim\n"


class TestOnDocker:
    pytestmark = marks(Docker)

    @pytest.fixture(scope="class")
    @staticmethod
    def docker():
        with running(Docker) as engine:
            yield engine

    @pytest.fixture
    def user(self, docker, machine, monkeypatch):
        return User(machine, monkeypatch, docker.settings, docker.environ)

    @pytest.mark.parametrize("image", [DEBIAN, BUSYBOX])
    def test_a_kill_at_the_memory_limit_names_it_and_another_kill_does_not(self, user, image):
        user.set(docker_image=image, container_memory=64)
        with user.session() as session:
            assert session.run("sh -c 'kill -9 $$'").notices == []
            for result in (session.run(ALLOCATE), session.exec(ALLOCATE)):
                [notice] = result.notices
                assert result.exit_code == 137
                assert "memory limit of 64 MiB" in notice and "terminal.container_memory" in notice
            job = session.jobs.wait(session.jobs.start(ALLOCATE).id, 120)
            assert job.notices == session.jobs.poll(job.id).notices == (notice,)
            assert session.run("sh -c 'kill -9 $$'").notices == []

    def test_the_hints_say_that_there_is_no_network_only_where_there_is_none(self, user):
        for settings, is_cut_off in (
            ({}, False),
            ({"docker_extra_args": ["--net=none"]}, True),
            ({"docker_extra_args": [], "docker_network": False}, True),
        ):
            user.set(**settings)
            with user.session() as session:
                assert ("no network" in session.prompt_hints()) == is_cut_off
                assert ("eth0" not in session.run("cat /proc/net/dev").output) == is_cut_off
