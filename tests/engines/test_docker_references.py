"""Variables in mounts and in `docker_env`, and which project is mounted. No engine is needed."""

import pytest

from hermes_core.backends.docker.mounts import git_notices, hidden_places
from hermes_core.backends.docker.references import doubts, expand_variables
from hermes_core.backends.docker.settings import Settings
from hermes_sdk import ConfigError, ProviderScope
from tests.support.machine import write

INSIDE = {"PATH": "/usr/bin", "HOME": "/root"}


@pytest.mark.parametrize(
    ("volume", "cause"),
    [
        ("$NOT_SET/a:/a", "NOT_SET is not set"),
        ("/a/${NOT_SET}:/a", "NOT_SET is not set"),
        ("$(git rev-parse --show-toplevel):/a", "no shell is there"),
        ("$MINE:/a", "a pin takes no"),
    ],
)
def test_a_volume_that_cannot_be_expanded_is_refused_with_its_cause(volume, cause):
    pinned = frozenset({"terminal.docker_volumes"})
    scope = ProviderScope(terminal={"docker_volumes": [volume]}, environ={"MINE": "/"}, pinned=pinned)
    with pytest.raises(ConfigError, match=cause):
        assert Settings.of(scope).volumes


@pytest.mark.parametrize(
    ("name", "written", "given"),
    [
        ("PATH", "/x:$PATH", "/x:/usr/bin"),
        ("PYTHONPATH", "/x:$PYTHONPATH", "/x"),
        ("PYTHONPATH", "$PYTHONPATH:/x", "/x"),
        ("TEXT", "$$HOME is $HOME", "$HOME is /root"),
        ("HASH", "$2b$12$abc$$d", "$2b$12$abc$$d"),
    ],
)
def test_only_variables_that_the_container_has_are_expanded(name, written, given):
    assert expand_variables({name: written}, INSIDE, ProviderScope()) == {name: given}


def test_a_users_entry_does_not_steer_a_pinned_one():
    scope = ProviderScope(pinned=frozenset({"terminal.docker_env.RULES"}))
    assert expand_variables({"HOME": "/mine", "RULES": "$HOME/r"}, INSIDE, scope)["RULES"] == "/root/r"


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"PATH": "/opt/x"}, "neither /bin nor /usr/bin"),
        ({"PATH": "/opt/x:/mine:/bin"}, "this machine's PATH"),
        ({"TOKEN": "$MY_TOKEN"}, "write ${MY_TOKEN}"),
    ],
)
def test_a_value_that_is_probably_not_meant_gets_a_notice(entry, said):
    scope = ProviderScope(secret={"PATH": "/mine:/bin", "MY_TOKEN": "x"}.get)
    [notice] = doubts(entry, INSIDE, scope)
    assert said in notice


def mounting(directory, cwd="", **scope):
    terminal = {"docker_mount_cwd_to_workspace": True, "cwd": cwd}
    return Settings.of(ProviderScope(terminal=terminal, launch_dir=directory, **scope))


@pytest.mark.parametrize("cwd", ["", "~", "/", "/tmp", "/workspace", "src", "/only/in/the/image"])
def test_a_cwd_that_means_a_place_in_the_container_is_not_mounted(machine, cwd):
    (machine.work / "src").mkdir()
    assert mounting(machine.work, cwd).workspace == machine.work


def test_a_named_profile_hides_the_others_too(machine):
    (home := machine.work / "data/profiles/one").mkdir(parents=True)
    assert list(hidden_places(mounting(machine.work, home=home))) == ["/workspace/data"]


def test_a_part_of_a_repository_gets_a_notice_and_the_whole_does_not(machine):
    write(machine.work / ".git/HEAD", "")
    assert list(git_notices(mounting(machine.work))) == []
    [notice] = git_notices(mounting(machine.work / "part"))
    assert f"a part of the repository {machine.work}" in notice
