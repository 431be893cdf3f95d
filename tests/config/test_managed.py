"""The administrator's pins, and what happens when files break."""

import pytest

from hermes_core import config
from hermes_core.config import PinnedError
from hermes_sdk import ConfigError
from tests.support.machine import write
from tests.support.settings import bound_by_permissions, current


def test_pins_merge_leaf_by_leaf_in_any_section(machine):
    write(
        machine.managed / "config.yaml",
        """
        model: {default: theirs}
        terminal: {docker_env: {A: 1}, docker_volumes: [/m:/m], docker_image: null, timeout: ~}
        """,
    )
    write(
        machine.home / "config.yaml",
        """
        model: {default: mine, provider: p}
        terminal: {docker_env: {B: 2}, docker_volumes: [/u:/u], docker_image: mine}
        """,
    )
    scope = current()
    assert scope.get("model") == {"default": "theirs", "provider": "p"}
    assert scope.get("terminal.docker_env") == {"A": "1", "B": "2"}
    assert (scope.get("terminal.docker_volumes"), scope.get("terminal.docker_image")) == (["/m:/m"], "mine")
    assert scope.pinned == {"model.default", "terminal.docker_env.A", "terminal.docker_volumes"}


def test_deny_rules_add_up(machine):
    write(machine.managed / "config.yaml", "approvals: {deny: [a]}")
    write(machine.home / "config.yaml", "approvals: {deny: [b]}")
    assert current().get("approvals.deny") == ["a", "b"]


@pytest.mark.parametrize(
    ("change", "verb", "key", "file"),
    [
        (
            lambda s: config.set_value(s, "terminal.backend", "local"),
            "set",
            "terminal.backend",
            "config.yaml",
        ),
        (lambda s: config.unset_value(s, "terminal.backend"), "unset", "terminal.backend", "config.yaml"),
        (lambda s: config.set_value(s, "model", "x"), "set", "model", "config.yaml"),
        (lambda s: config.set_value(s, "model.default.x", 1), "set", "model.default.x", "config.yaml"),
        (lambda s: config.unset_value(s, "model"), "unset", "model", "config.yaml"),
        (lambda s: config.set_variable(s, "TERMINAL_ENV", "local"), "set", "TERMINAL_ENV", "config.yaml"),
        (
            lambda s: config.update_list(s, "plugins.enabled", add=["x"]),
            "set",
            "plugins.enabled",
            "config.yaml",
        ),
        (lambda s: config.set_value(s, "terminal.timeout", 1), "set", "terminal.timeout", ".env"),
        (lambda s: config.set_variable(s, "PROXY", "x"), "set", "PROXY", ".env"),
        (lambda s: config.unset_variable(s, "PROXY"), "unset", "PROXY", ".env"),
        (lambda s: config.save(s, {"audit.enabled": True}, {"A": "1", "PROXY": "x"}), "set", "PROXY", ".env"),
        (lambda s: current(backend="local"), "set", "terminal.backend", "config.yaml"),
    ],
)
def test_a_change_against_a_pin_is_refused_and_writes_nothing(machine, change, verb, key, file):
    write(
        machine.managed / "config.yaml",
        "terminal: {backend: ssh}\nmodel: {default: m}\nplugins: {enabled: []}",
    )
    write(machine.managed / ".env", "PROXY=p\nTERMINAL_TIMEOUT=5")
    with pytest.raises(PinnedError) as error:
        change(current())
    assert error.value.message == (
        f"Cannot {verb} '{key}': it is managed by your administrator "
        f"({machine.managed / file}) and cannot be changed."
    )
    assert list(machine.home.iterdir()) == []


def test_what_agrees_with_a_pin_or_lies_beside_it_is_allowed(machine):
    write(machine.managed / "config.yaml", "terminal: {backend: ssh, docker_env: {A: 1}}")
    config.set_value(current(backend=" SSH "), "terminal.docker_env.B", "2")
    assert current().get("terminal.docker_env") == {"A": "1", "B": "2"}


def test_the_choice_of_backend_can_be_limited(machine):
    write(machine.managed / "config.yaml", "terminal: {allowed_backends: [Docker, ssh]}")
    current(backend="docker").require_runnable()
    for refused in (
        current().require_runnable,
        lambda: config.set_value(current(), "terminal.backend", "local"),
    ):
        with pytest.raises(PinnedError, match=r"'local' is not allowed by your administrator.*docker, ssh"):
            refused()


def test_the_profile_cannot_steer_a_pin_through_a_reference(machine):
    write(machine.managed / "config.yaml", "terminal:\n  backend: ${WHERE:-ssh}")
    write(machine.home / ".env", "WHERE=local")
    assert current().get("terminal.backend") == "ssh"


@pytest.mark.parametrize("directory", ["home", "managed", "work"])
def test_no_dotenv_file_can_move_the_directories(machine, directory):
    write(machine.managed / "config.yaml", "terminal: {backend: ssh}")
    write(getattr(machine, directory) / ".env", "HERMES_MANAGED_DIR=/nowhere\nHERMES_HOME=/nowhere")
    scope = current()
    assert (scope.get("terminal.backend"), scope.home) == ("ssh", machine.home)
    assert scope.variable("HERMES_HOME", from_project=["HERMES_HOME"]).value == str(machine.home)
    assert [warning.split()[0] for warning in scope.warnings] == ["HERMES_MANAGED_DIR", "HERMES_HOME"]


@pytest.mark.parametrize(
    ("file", "text"), [("config.yaml", "x: [1,"), ("config.yaml", "terminal: ssh"), (".env", "no good")]
)
def test_a_broken_managed_file_is_loud_every_time_and_refuses_commands_if_strict(machine, file, text):
    path = write(machine.managed / file, text)
    for _ in range(2):
        assert f"{path}, line 1" in current().warnings[0]
    current().require_runnable()
    (machine.managed / "strict").touch()
    with pytest.raises(ConfigError, match="strict"):
        current().require_runnable()


def test_strict_refuses_commands_over_a_misspelt_pin(machine):
    write(machine.managed / "config.yaml", "terminal: {bakend: docker}")
    (machine.managed / "strict").touch()
    with pytest.raises(ConfigError, match=r"Did you mean terminal\.backend"):
        current().require_runnable()


def test_one_invalid_value_keeps_the_other_pins(machine):
    write(machine.managed / "config.yaml", "terminal: {timeout: never, backend: ssh}")
    scope = current()
    assert scope.pinned == {"terminal.backend"}
    assert "terminal.timeout must be" in scope.warnings[0]


def test_a_managed_directory_that_names_nothing_is_reported(monkeypatch, machine):
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(machine.root / "typo"))
    assert f"{machine.root / 'typo'} does not exist" in current().warnings[0]


@pytest.mark.parametrize("directory", ["home", "managed"])
@pytest.mark.parametrize("damage", ["x: [1,", "terminal: {backend: [x]}\napprovals: 5"])
def test_a_running_process_keeps_its_last_good_settings(machine, directory, damage):
    path = write(
        getattr(machine, directory) / "config.yaml", "terminal: {backend: ssh}\napprovals: {deny: [a]}"
    )
    first = current()
    write(path, damage)
    for scope in (first.reload(), current()):
        assert (scope.get("terminal.backend"), scope.get("approvals.deny")) == ("ssh", ["a"])
        assert "last good" in scope.warnings[0]
    write(path, "terminal: {backend: docker}")
    assert (first.reload().get("terminal.backend"), first.reload().warnings) == ("docker", ())


def test_a_file_that_was_only_partly_valid_still_has_last_good_pins(machine):
    path = write(machine.managed / "config.yaml", "terminal: {backend: ssh, timeout: never}")
    first = current()
    write(path, "x: [1,")
    assert first.reload().get("terminal.backend") == "ssh"


def test_under_strict_an_open_session_goes_on_but_no_new_one_starts(machine):
    (machine.managed / "strict").touch()
    path = write(machine.managed / "config.yaml", "terminal: {backend: ssh}")
    first = current()
    write(path, "x: [1,")
    kept = first.reload().reload()
    kept.require_runnable()
    assert (kept.get("terminal.backend"), len(kept.warnings)) == ("ssh", 1)
    with pytest.raises(ConfigError, match="strict"):
        current().require_runnable()


def test_a_reload_obeys_a_new_pin_over_the_caller_s_choice(machine):
    first = current(backend="local")
    write(machine.managed / "config.yaml", "terminal: {backend: ssh}")
    assert first.reload().get("terminal.backend") == "ssh"


def test_a_managed_directory_that_cannot_be_searched_counts_as_strict(machine):
    write(machine.managed / ".env", "TERMINAL_ENV=ssh")
    machine.managed.chmod(0)
    try:
        run = machine.hermes("run", "touch m", prefix=bound_by_permissions())
        doctor = machine.hermes("doctor", prefix=bound_by_permissions())
    finally:
        machine.managed.chmod(0o755)
    assert (run.returncode, doctor.returncode) == (125, 1)
    assert not (machine.work / "m").exists()
    for text in (run.stderr, doctor.stdout + doctor.stderr):
        assert f"policy in {machine.managed} could not be read" in text
        assert "Traceback" not in text


def test_a_managed_file_with_the_wrong_extension_is_not_passed_over_in_silence(machine):
    (machine.managed / "config.yml").write_text("terminal: {backend: docker}\n")
    assert "config.yml is not read" in machine.hermes("run", "true").stderr
    (machine.managed / "strict").touch()
    assert machine.hermes("run", "true").returncode == 125
