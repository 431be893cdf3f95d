import pytest

from hermes_core import Unsupported, open_session
from tests.support.engines import scenarios
from tests.support.engines.use import User
from tests.support.machine import write
from tests.support.plugins import install_example
from tests.support.processes import require_bwrap


@pytest.fixture(autouse=True)
def acmebox(machine, monkeypatch):
    install_example(machine, "acmebox")
    monkeypatch.syspath_prepend(machine.site)


def test_it_has_a_home_of_its_own_and_no_files_capabilities_or_network(machine):
    require_bwrap()
    private = write(machine.user_home / "private", "x")
    with open_session("acmebox") as session:
        assert session.run(f"cat {private}").exit_code == 1
        assert session.run("touch /usr/new").exit_code == 1
        assert session.run("grep CapEff /proc/self/status").output.split()[1] == "0" * 16
        assert session.run("grep -o '^ *[a-z0-9]*:' /proc/net/dev").output.split() == ["lo:"]
        session.run("echo kept > ~/f")
    with open_session("acmebox") as session:
        assert session.read_file("f") == b"kept\n"


def test_without_bwrap_it_says_how_to_get_it_and_nothing_runs(machine):
    done = machine.hermes("run", "--backend", "acmebox", "echo > ran", env={"PATH": str(machine.site)})
    assert done.returncode == 125 and "apt install bubblewrap" in done.stderr
    assert not (machine.work / "ran").exists()


def test_a_limit_that_it_cannot_enforce_is_reported(machine):
    require_bwrap()
    assert machine.hermes("run", "--backend", "acmebox", "true").stderr == ""
    done = machine.hermes("--set", "terminal.container_memory=64", "run", "--backend", "acmebox", "true")
    assert "cannot enforce" in done.stderr


@pytest.mark.slow
def test_nothing_waits_for_the_foreground_command():
    require_bwrap()
    with open_session("acmebox") as session:
        scenarios.nothing_waits_for_the_foreground(session)


def test_only_a_setting_that_it_uses_replaces_the_sandbox(machine, monkeypatch):
    require_bwrap()
    user = User(machine, monkeypatch, {"backend": "acmebox"}, {})
    with user.session() as session:
        scenarios.only_a_used_setting_replaces_the_sandbox(session, user.set, container_persistent=True)


@pytest.mark.parametrize("user", ["nobody", "4321"])
def test_another_user_is_refused_and_nothing_runs(user):
    require_bwrap()
    with open_session("acmebox") as session:
        with pytest.raises(Unsupported, match=r"acmebox .* cannot switch users"):
            session.exec("touch /tmp/ran", user=user)
        assert session.run("test -e /tmp/ran").exit_code == 1
