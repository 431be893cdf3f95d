"""The order of the layers, types, and the messages for wrong values."""

import os

import pytest

from hermes_core.config import Launch, examine, list_profiles, parse_overlay
from hermes_core.config.launch import carry
from hermes_sdk import ConfigError
from hermes_sdk.manifest import SettingSpec
from tests.support.machine import write
from tests.support.settings import current


def test_each_layer_beats_the_one_below(machine, monkeypatch):
    def timeout(**launch):
        leaf = current(**launch).leaf("terminal.timeout")
        return leaf.value, leaf.origin.layer

    overlay = {"terminal": {"timeout": 3}}
    assert timeout() == (180, "default")
    monkeypatch.setenv("TERMINAL_TIMEOUT", "1")
    assert timeout() == (1, "environment")
    write(machine.home / ".env", "TERMINAL_TIMEOUT=2")
    assert timeout() == (2, "profile .env")
    assert timeout(overlay=overlay) == (3, "launch overlay")
    write(machine.home / "config.yaml", "terminal: {timeout: 4}")
    assert timeout(overlay=overlay) == (4, "profile config.yaml")
    write(machine.managed / ".env", "TERMINAL_TIMEOUT=5")
    assert timeout(overlay=overlay) == (5, "managed .env")
    write(machine.managed / "config.yaml", "terminal: {timeout: 6}")
    assert timeout(overlay=overlay) == (6, "managed config.yaml")


def test_a_leftover_variable_never_beats_config_yaml_and_a_default_never_beats_it(machine):
    write(machine.home / ".env", "TERMINAL_ENV=ssh\nTERMINAL_TIMEOUT=77\n")
    write(machine.home / "config.yaml", "terminal: {backend: local}")
    for scope in (current(), current().reload()):
        assert (scope.get("terminal.backend"), scope.get("terminal.timeout")) == ("local", 77)


def test_an_overlay_value_that_loses_names_the_winner(machine):
    path = write(machine.home / "config.yaml", "terminal:\n  timeout: 4\n")
    (warning,) = current(overlay=parse_overlay(["terminal.timeout=9"])).warnings
    assert f"loses to {path}, line 2" in warning
    assert current(overlay=parse_overlay(["terminal.timeout=4"])).warnings == ()


@pytest.mark.parametrize("value", ["0", "-1", "abc", "nan", "inf", "1e99"])
def test_an_unusable_timeout_is_rejected_with_its_source(monkeypatch, value):
    monkeypatch.setenv("TERMINAL_TIMEOUT", value)
    with pytest.raises(ConfigError, match=r"TERMINAL_TIMEOUT in the environment: terminal\.timeout must be"):
        current()


@pytest.mark.parametrize("word", ["false", "0", "No", "OFF", " false "])
def test_false_looking_text_is_false(monkeypatch, word):
    monkeypatch.setenv("TERMINAL_DOCKER_NETWORK", word)
    assert current().get("terminal.docker_network") is False


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("approvals: {mode: off}", "approvals.mode", "off"),
        ("approvals: {mode: false}", "approvals.mode", "off"),
        ("approvals: {mode: smart}", "approvals.mode", "manual"),
        ("terminal: {backend: Docker}", "terminal.backend", "docker"),
        ("terminal: {backend: ''}", "terminal.backend", "local"),
        ("terminal: {timeout: '60'}", "terminal.timeout", 60),
        ("terminal: {cwd: auto}", "terminal.cwd", ""),
        ("terminal: {ssh_user: no}", "terminal.ssh_user", "no"),
        ("terminal: {env_passthrough: 'A, B'}", "terminal.env_passthrough", ["A", "B"]),
        ("terminal: {docker_volumes: /a:/b}", "terminal.docker_volumes", ["/a:/b"]),
        ("terminal: {docker_extra_args: [-p, 22:22]}", "terminal.docker_extra_args", ["-p", "22:22"]),
        ("terminal: {docker_env: {A: 3.10, B: 007}}", "terminal.docker_env", {"A": "3.10", "B": "007"}),
        ("terminal: {docker_env: {ON: yes}}", "terminal.docker_env", {"ON": "yes"}),
        ("terminal.backend: ssh", "terminal.backend", "ssh"),
        ("models: {gpt-4.1: {limit: 5, fast: yes}}", "models.gpt-4.1", {"limit": 5, "fast": True}),
    ],
)
def test_a_value_is_read_by_its_setting_s_type(machine, line, key, value):
    write(machine.home / "config.yaml", line)
    assert repr(current().get(key)) == repr(value)


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("ssh_port: 70000", "terminal.ssh_port must be a port from 1 to 65535"),
        ("container_memory: 2g", "terminal.container_memory must be a whole number of MB"),
        ("container_cpu: 1,5", "terminal.container_cpu must be a number"),
        ("docker_network: maybe", "terminal.docker_network must be true or false"),
        ("backend: [docker]", "terminal.backend must be the name of a backend"),
        ("backend: “docker”", "terminal.backend must be the name of a backend"),
        ("backend: docker.", "terminal.backend must be the name of a backend"),
        ("backend: ｄｏｃｋｅｒ", "terminal.backend must be the name of a backend"),
        ("lifetime_seconds: 0", "terminal.lifetime_seconds must be a number of seconds above 0"),
        ("docker_env: [A=1]", "terminal.docker_env must be a mapping"),
        ("docker_env: {A: [1]}", "terminal.docker_env.A must be text"),
        ("docker_volumes: [/a: /b]", "terminal.docker_volumes must be a list of text"),
    ],
)
def test_a_wrong_value_names_file_line_key_and_what_is_allowed(machine, line, allowed):
    path = write(machine.home / "config.yaml", f"# mine\nterminal:\n  {line}\n")
    with pytest.raises(ConfigError) as error:
        current()
    assert f"{path}, line 3: {allowed}" in error.value.message


def test_a_wrong_value_that_is_shadowed_only_warns(machine):
    write(machine.home / ".env", "TERMINAL_TIMEOUT=0")
    write(machine.managed / "config.yaml", "terminal: {timeout: 9}")
    scope = current()
    assert scope.get("terminal.timeout") == 9
    assert "TERMINAL_TIMEOUT" in scope.warnings[0]


@pytest.mark.parametrize(
    ("file", "text", "meant"),
    [
        ("config.yaml", "terminal: {bakend: docker}", "terminal.backend"),
        ("config.yaml", "terminal: {docker-image: x}", "terminal.docker_image"),
        ("config.yaml", "terminal: {dokcer_image: x}", "terminal.docker_image"),
        ("config.yaml", "terminal:\nbackend: docker", "terminal.backend"),
        ("config.yaml", "Terminal: {backend: docker}", "terminal"),
        ("config.yaml", "termnal.backend: docker", "terminal.backend"),
        ("config.yaml", "terminal: {approvals: {mode: off}}", "approvals"),
        ("config.yaml", "TERMINAL_ENV: docker", "terminal.backend"),
        (".env", "TERMINAL_BACKEND=docker", "TERMINAL_ENV"),
        (".env", "terminal_env=docker", "TERMINAL_ENV"),
        (".env", "TERMINAL_TIMOUT=5", "TERMINAL_TIMEOUT"),
    ],
)
def test_a_misspelt_key_suggests_the_right_one(machine, file, text, meant):
    write(machine.home / file, text)
    (warning,) = current().warnings
    assert warning.endswith(f"Did you mean {meant}?")


def test_other_programs_keys_are_kept_without_noise(machine, monkeypatch):
    monkeypatch.setenv("TERMINAL_EMULATOR", "JetBrains-JediTerm")
    write(machine.home / "config.yaml", "audio: {on: 1}\nmodel: ${UNSET}\nterminal: {home_mode: auto}")
    scope = current()
    assert scope.problems == ()
    assert (scope.get("model"), scope.get("terminal.home_mode")) == ("${UNSET}", "auto")


def test_a_misspelt_overlay_key_is_an_error():
    with pytest.raises(ConfigError, match=r"Did you mean terminal\.backend"):
        current(overlay={"terminal.bakend": "docker"})


@pytest.mark.parametrize("backend", ["", " ", "no such"])
def test_a_blank_or_garbled_choice_of_backend_is_an_error(backend):
    with pytest.raises(ConfigError, match="backend"):
        current(backend=backend)


def test_references_are_expanded_except_in_command_patterns(machine):
    write(machine.home / ".env", "SECONDS=7\nTERMINAL_CWD=${HOME}/w\n")
    write(
        machine.home / "config.yaml",
        """
        terminal:
          timeout: ${SECONDS}
          docker_volumes: ["${HOME}:/h", "${NONE:-/x}:/x", "$${HOME}"]
        approvals: {deny: ["ls ${HOME}"]}
        """,
    )
    scope = current()
    assert (scope.get("terminal.timeout"), scope.get("terminal.cwd")) == (7, f"{machine.user_home}/w")
    assert scope.get("terminal.docker_volumes") == [f"{machine.user_home}:/h", "/x:/x", "${HOME}"]
    assert scope.get("approvals.deny") == ["ls ${HOME}"]
    write(machine.home / ".env", "SECONDS=8")
    assert scope.reload().get("terminal.timeout") == 8


@pytest.mark.parametrize(("variables", "cause"), [("", "which is not set"), ("WHERE=", "which is empty")])
def test_a_backend_that_refers_to_nothing_is_an_error_and_not_local(machine, variables, cause):
    write(machine.home / ".env", variables)
    write(machine.home / "config.yaml", "terminal:\n  backend: ${WHERE}\n")
    with pytest.raises(ConfigError, match=f"line 2: terminal.backend refers to .*WHERE.*{cause}"):
        current()


def test_an_error_does_not_show_what_a_reference_held(machine):
    write(machine.home / ".env", "TOKEN=canary-123456")
    write(machine.home / "config.yaml", "terminal:\n  timeout: ${TOKEN}\n")
    assert "canary" not in str(examine(Launch.capture()).problems)


def test_what_a_caller_gets_is_a_copy():
    current().get("terminal")["docker_volumes"].append("/:/host")
    current().leaf("terminal.docker_volumes").value.append("/:/host")
    assert current().get("terminal.docker_volumes") == []


def test_a_profile_has_its_own_files_and_a_misspelt_one_is_an_error(machine):
    write(machine.home / "config.yaml", "terminal: {timeout: 1}")
    write(machine.home / "profiles/work/config.yaml", "terminal: {backend: ssh}")
    scope = current(profile="work")
    assert (scope.get("terminal.backend"), scope.get("terminal.timeout")) == ("ssh", 180)
    assert list_profiles(scope.launch) == ["default", "work"]
    with pytest.raises(ConfigError, match=r"(?s)no profile 'wrok'.*default, work"):
        current(profile="wrok")
    with pytest.raises(ConfigError, match="cannot be the name of a profile"):
        current(profile="../work")


def test_a_carried_value_reaches_no_later_launch(monkeypatch):
    monkeypatch.setenv("CARRIED_FOR_TEST", "inherited")
    carry("CARRIED_FOR_TEST", "one profile's")
    assert os.environ["CARRIED_FOR_TEST"] == "one profile's"
    assert Launch.capture().environ["CARRIED_FOR_TEST"] == "inherited"


SCHEMA = {
    "region": SettingSpec(default="eu", choices=("eu", "us")),
    "python": SettingSpec(),
    "size": SettingSpec(type="int", required=True),
    "token": SettingSpec(type="secret", env="BOX_TOKEN"),
}


def test_plugin_settings_are_typed_and_get_their_defaults(machine):
    write(machine.home / "config.yaml", "plugins: {entries: {box: {settings: {python: 3.10, size: '2'}}}}")
    assert current().plugin_settings("box", SCHEMA) == {"region": "eu", "python": "3.10", "size": 2}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("size: big", r"line 2: plugins.entries.box.settings.size must be a whole number"),
        ("size: 1, region: mars", "must be one of eu, us"),
        ("size: 1, regoin: us", "Did you mean plugins.entries.box.settings.region"),
        ("size: 1, token: x", "hermes config set BOX_TOKEN"),
        ("region: us", "size is required"),
    ],
)
def test_plugin_settings_get_the_same_checks(machine, settings, message):
    write(machine.home / "config.yaml", f"plugins:\n  entries: {{box: {{settings: {{{settings}}}}}}}")
    with pytest.raises(ConfigError, match=message):
        current().plugin_settings("box", SCHEMA)
