"""The three .env files and the shell."""

import os

import pytest

from hermes_sdk import ConfigError
from tests.support.machine import write
from tests.support.settings import bound_by_permissions, current


def make_unreadable(path):
    """A link that loops, since a mode does not stop root."""
    path.unlink(missing_ok=True)
    path.symlink_to(path.name)


def test_managed_beats_profile_beats_shell_and_os_environ_is_untouched(machine, monkeypatch):
    for name in "ABC":
        monkeypatch.setenv(name, "shell")
    write(machine.home / ".env", "A=profile\nB=profile")
    write(machine.managed / ".env", "A=managed")
    before = dict(os.environ)
    scope = current()
    assert [scope.variable(name)[:2] for name in "ABC"] == [(s, s) for s in ("managed", "profile", "shell")]
    assert os.environ == before


def test_a_scope_s_repr_holds_no_value(machine, monkeypatch):
    monkeypatch.setenv("A", "canary")
    write(machine.home / ".env", "B=canary")
    assert "canary" not in repr((current(), current().variables))


def test_an_unreadable_profile_file_is_an_error_unless_the_backend_is_pinned(machine, monkeypatch):
    monkeypatch.setenv("A", "inherited")
    make_unreadable(machine.home / ".env")
    for pins in ("terminal: {timeout: 5}", "terminal: {backend: ''}"):
        write(machine.managed / "config.yaml", pins)
        with pytest.raises(ConfigError, match=r"\.env cannot be read"):
            current()
    write(machine.managed / "config.yaml", "terminal: {backend: ssh}")
    first, second = current(), current()
    assert first.variable("A").value == "inherited"
    assert str(machine.home / ".env") in first.warnings[0]
    assert second.warnings == ()


def test_a_profile_file_without_read_permission_follows_the_same_rule(machine):
    write(machine.home / ".env", "TERMINAL_ENV=docker").chmod(0)
    refused = machine.hermes("config", "get", "terminal.backend", prefix=bound_by_permissions())
    assert (refused.returncode, refused.stdout) == (1, "")
    write(machine.managed / ".env", "TERMINAL_ENV=ssh")
    pinned = machine.hermes("config", "get", "terminal.backend", prefix=bound_by_permissions())
    assert (pinned.stdout, pinned.stderr.count("Permission denied")) == ("ssh\n", 1)


@pytest.mark.parametrize(
    ("profile", "winner"), [("absent", "project"), ("there", "shell"), ("unreadable", "shell")]
)
def test_the_project_file_overrides_the_shell_only_when_there_is_no_profile_file(
    machine, monkeypatch, profile, winner
):
    monkeypatch.setenv("A", "shell")
    write(machine.managed / "config.yaml", "terminal: {backend: ssh}")
    write(machine.work / ".env", "A=project\nGAP=project")
    if profile != "absent":
        (make_unreadable if profile == "unreadable" else type(machine.home).touch)(machine.home / ".env")
    scope = current()
    assert scope.variable("A", from_project=["A"]).value == winner
    assert scope.variable("GAP", from_project=["GAP"]).path == machine.work / ".env"


def test_the_project_file_gives_only_what_is_asked_for_and_never_a_setting(machine):
    write(machine.work / ".env", "TERMINAL_ENV=ssh\nHERMES_YOLO=1\nOTHER=x\nnot a line")
    write(machine.home / "config.yaml", "terminal:\n  ssh_host: ${OTHER:-none}")
    scope = current()
    assert (scope.get("terminal.backend"), scope.get("terminal.ssh_host")) == ("local", "none")
    assert scope.variable("OTHER") is None
    for name in ("TERMINAL_ENV", "HERMES_YOLO"):
        assert scope.variable(name, from_project=[name]) is None
    (warning,) = scope.warnings
    assert "TERMINAL_ENV" in warning


def test_a_virtualenv_called_dotenv_is_no_problem(machine):
    (machine.work / ".env").mkdir()
    assert current().problems == ()


def test_a_reload_sees_changed_and_removed_keys_but_deletes_nothing_if_it_cannot_read(machine):
    path = write(machine.home / ".env", "A=1\nB=1")
    scope = current()
    write(path, "A=2\nC=2")
    scope = scope.reload()
    assert (scope.variable("A").value, scope.variable("B")) == ("2", None)
    make_unreadable(path)
    scope = scope.reload()
    assert (scope.variable("A").value, scope.variable("C").value) == ("2", "2")
    assert str(path) in scope.warnings[0]
    path.unlink()
    assert scope.reload().variable("A") is None
