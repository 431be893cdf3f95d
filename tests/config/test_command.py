"""`hermes config`."""

import re

import pytest

from hermes_core.config.keys import SETTINGS
from hermes_core.config.secrets import MASK, masked
from tests.support.machine import REPO, write
from tests.support.settings import current, install_recorder


def test_set_get_and_unset_in_a_new_profile(machine):
    def config(*arguments):
        return machine.hermes("--profile", "work", "config", *arguments)

    assert config("set", "terminal.docker_extra_args", "--init").returncode == 0
    assert config("get", "terminal.docker_extra_args").stdout == '["--init"]\n'
    assert config("path").stdout == f"{machine.home}/profiles/work/config.yaml\n"
    assert "was removed" in config("unset", "terminal.docker_extra_args").stdout
    assert current(profile="work").get("terminal.docker_extra_args") == []
    assert not (machine.home / "config.yaml").exists()


def test_setting_a_pinned_key_says_who_manages_it(machine):
    path = write(machine.managed / "config.yaml", "terminal: {backend: docker}")
    result = machine.hermes("config", "set", "terminal.backend", "local")
    assert (result.returncode, result.stderr) == (
        1,
        f"Cannot set 'terminal.backend': it is managed by your administrator ({path}) "
        "and cannot be changed.\n",
    )


def test_show_starts_with_the_pins_and_hides_every_secret(machine, monkeypatch):
    install_recorder(machine, monkeypatch)
    path = write(machine.managed / "config.yaml", "terminal: {backend: box}\nmodel: {api_key: canary-1}")
    write(machine.home / ".env", "BOX_TOKEN=canary-2")
    write(
        machine.home / "config.yaml",
        """
        terminal:
          docker_env: {GH_TOKEN: canary-3, COPY: "${BOX_TOKEN}", URL: "ftp://me:canary-4@h", PLAIN: "[red]x"}
          docker_extra_args: [--env=DB_PASSWORD=canary-5]
        """,
    )
    shown = machine.hermes("config").stdout
    header, _, table = shown.partition("\n\n")
    assert f"Managed: {path}\nPinned:  model.api_key, terminal.backend" in header
    assert re.search(r"terminal\.docker_env\.PLAIN +\[red\]x +\S+config\.yaml, line 2", table)
    assert re.search(r"recorder\.settings\.region +eu +default", table)
    assert "canary" not in shown + machine.hermes("config", "explain", "terminal").stdout


@pytest.mark.parametrize(
    ("key", "hidden"),
    [
        ("model.api_key", True),
        ("env.AWS_SECRET_ACCESS_KEY", True),
        ("model.max_tokens", False),
        ("terminal.ssh_key", False),
    ],
)
def test_only_what_is_named_like_a_credential_is_masked(key, hidden):
    assert masked(key, "value") == (MASK if hidden else "value")


def test_a_variable_can_come_from_standard_input_and_is_shown_only_on_request(machine):
    assert "canary" not in machine.hermes("config", "set", "BOX_TOKEN", input="canary #1\n").stdout
    assert machine.hermes("config", "get", "BOX_TOKEN").stdout == f"{MASK}\n"
    assert machine.hermes("config", "get", "BOX_TOKEN", "--raw").stdout == "canary #1\n"


def test_explain_lists_every_layer_with_file_and_line_and_marks_the_winner(machine):
    managed = write(machine.managed / "config.yaml", "# policy\nterminal:\n  backend: docker")
    env = write(machine.home / ".env", "A=1\nTERMINAL_ENV=ssh")
    lines = [
        " ".join(line.split())
        for line in machine.hermes("config", "explain", "terminal.backend").stdout.splitlines()
    ]
    assert [line for line in lines if line.startswith("wins")] == [
        f"wins managed config.yaml docker {managed}, line 3"
    ]
    assert f"profile .env ssh TERMINAL_ENV in {env}, line 2" in lines
    assert lines[-1] == "default local"


def test_check_lists_every_wrong_value_and_set_repairs_one(machine):
    write(machine.home / "config.yaml", "terminal:\n  timeout: 0\n  ssh_port: x\n")
    checked = machine.hermes("config", "check")
    assert (checked.returncode, re.findall(r"line (\d)", checked.stdout)) == (1, ["2", "3"])
    repaired = machine.hermes("config", "set", "terminal.timeout", "5")
    assert (repaired.returncode, re.findall(r"line (\d)", repaired.stderr)) == (0, ["3"])


def test_get_of_a_misspelt_key_fails_with_a_suggestion(machine):
    result = machine.hermes("config", "get", "terminal.bakend")
    assert (result.returncode, result.stdout) == (1, "")
    assert "Did you mean terminal.backend?" in result.stderr


@pytest.mark.parametrize(
    ("key", "value", "code", "message"),
    [
        ("terminal.backend", "nosuch", 0, "no backend called 'nosuch'"),
        ("TERMINAL_TIMEOUT", "9", 0, "has no effect"),
        ("model.default", "x", 0, "does not read model.default"),
        ("plugins.entries.recorder.settings.size", "big", 1, "must be a whole number"),
        ("plugins.entries.recorder.settings.token", "x", 1, "hermes config set BOX_TOKEN"),
    ],
)
def test_set_says_when_a_value_will_not_take_effect(machine, monkeypatch, key, value, code, message):
    install_recorder(machine, monkeypatch)
    write(machine.home / "config.yaml", "terminal: {timeout: 5}")
    result = machine.hermes("config", "set", key, value)
    assert result.returncode == code
    assert message in result.stderr


def test_every_setting_is_documented():
    page = (REPO / "docs/configuration.md").read_text()
    assert [key for key in SETTINGS if f"`{key.removeprefix('terminal.')}`" not in page] == []
