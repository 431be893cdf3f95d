import json
import re

import pytest
import yaml

from hermes_sdk import Capability
from tests.support.machine import write
from tests.support.plugins import AGENT, BY_REGISTER, directory_plugin, install_plugin, provider_source


def listed(machine):
    result = machine.hermes("plugins", "list", "--json")
    assert result.returncode == 0, result.stderr
    return {plugin["name"]: plugin for plugin in json.loads(result.stdout)}


def test_a_plugin_in_the_agents_group_is_listed_enabled_selected_and_run(machine):
    install_plugin(
        machine, "box", provider_source("box", registration=BY_REGISTER), group=AGENT, module="boxmod"
    )
    assert listed(machine)["box"]["status"] == "not enabled"
    assert machine.hermes("plugins", "enable", "box").returncode == 0
    assert machine.hermes("config", "set", "terminal.backend", "box").returncode == 0
    assert machine.hermes("run", "echo $BACKEND").stdout == "box\n"

    assert "terminal.backend is still box" in machine.hermes("plugins", "disable", "box").stderr
    result = machine.hermes("run", "echo on the host")
    assert (result.returncode, result.stdout) == (125, "") and "disabled" in result.stderr


def test_a_directory_without_code_is_listed_as_failed(machine):
    directory_plugin(machine, "empty", None)
    plugin = listed(machine)["empty"]
    assert plugin["status"] == "failed" and "no __init__.py" in plugin["error"]


@pytest.mark.slow
def test_plugins_that_raise_exit_or_hang_break_only_themselves(machine):
    write(machine.home / "config.yaml", "plugins: {load_timeout_seconds: 4}")
    install_plugin(machine, "missing", "import nosuch")
    install_plugin(machine, "exits", "import sys; sys.exit(1)")
    install_plugin(machine, "hangs", "import time; time.sleep(60)")
    install_plugin(machine, "half", provider_source("half", registration=BY_REGISTER + "    1 / 0\n"))
    install_plugin(machine, "works", "print('a banner')\n" + provider_source("works"))

    plugins = listed(machine)
    reasons = {
        "missing": "nosuch",
        "exits": "SystemExit(1)",
        "hangs": "4 seconds",
        "half": "ZeroDivisionError",
    }
    for name, reason in reasons.items():
        assert (plugins[name]["status"], plugins[name]["backends"]) == ("failed", [])
        assert reason in plugins[name]["error"]
    assert machine.hermes("run", "--backend", "works", "echo $BACKEND").stdout == "works\n"

    assert machine.hermes("plugins", "disable", "hangs").returncode == 0
    result = machine.hermes("run", "--backend", "half", "echo on the host")
    assert (result.returncode, result.stdout) == (125, "") and "half failed to load" in result.stderr


def test_no_command_sees_the_credentials_of_any_plugin(machine):
    install_plugin(
        machine, "idle", "raise SystemExit", {"backends": ["idle"], "strip_env_keys": ["IDLE_PASS"]}
    )
    directory_plugin(
        machine, "dir", provider_source("dir", registration=BY_REGISTER, strip_env_keys={"DIR_PASS"})
    )
    env = {"IDLE_PASS": "a", "DIR_PASS": "b", "PLAIN": "c"}
    assert machine.hermes("run", 'echo "$IDLE_PASS$DIR_PASS$PLAIN"', env=env).stdout == "c\n"


def test_enable_and_disable_keep_the_rest_of_a_shared_config(machine):
    config = write(
        machine.home / "config.yaml", "# mine\nmodel: x\nplugins:\n  enabled: [memory]\n  disabled: [box]\n"
    )
    install_plugin(machine, "box", provider_source("box"))
    machine.hermes("plugins", "enable", "box")
    assert yaml.safe_load(config.read_text()) == {
        "model": "x",
        "plugins": {"enabled": ["memory", "box"], "disabled": []},
    }
    machine.hermes("plugins", "disable", "box")
    assert yaml.safe_load(config.read_text())["plugins"] == {"enabled": ["memory"], "disabled": ["box"]}
    assert config.read_text().startswith("# mine\n")


def test_enable_cannot_undo_the_administrators_choice(machine):
    write(machine.managed / "config.yaml", "plugins: {disabled: [box]}")
    install_plugin(machine, "box", provider_source("box"))
    result = machine.hermes("plugins", "enable", "box")
    assert result.returncode == 1 and "administrator" in result.stderr


def test_an_unknown_name_changes_nothing(machine):
    result = machine.hermes("plugins", "enable", "nosuch")
    assert (
        result.returncode == 1 and "nosuch" in result.stderr and not (machine.home / "config.yaml").exists()
    )


def test_show_gives_settings_and_keeps_a_plugins_text_as_text(machine):
    schema = {"size": {"type": "int", "default": 2}, "token": {"type": "secret", "env": "BOX_TOKEN"}}
    install_plugin(
        machine, "box", provider_source("box"), {"description": "[red]\x1b[2J", "config_schema": schema}
    )
    shown = machine.hermes("plugins", "show", "box").stdout
    assert "plugins.entries.box.settings.size (int, default 2)" in shown and "BOX_TOKEN (secret)" in shown
    assert "[red]\\x1b[2J" in shown and "[red]\\x1b[2J" in machine.hermes("plugins", "list").stdout


def test_enable_says_that_a_directory_is_shadowed_by_an_installed_plugin(machine):
    install_plugin(machine, "box", provider_source("box"))
    directory = directory_plugin(machine, "box", provider_source("box"), enabled=False)
    done = machine.hermes("plugins", "enable", "box")
    assert done.returncode == 0
    assert f"in {directory}, is not used. To use that one, uninstall hermes-backend-box" in done.stderr


def test_show_and_backends_give_every_declared_capability(machine):
    members = {"session_isolated_when_nonpersistent": True, "capabilities": "ALL"}
    source = provider_source("box", **members).replace("'ALL'", "frozenset(Capability)")
    install_plugin(machine, "box", "from hermes_sdk import Capability\n" + source)
    install_plugin(machine, "plain", provider_source("plain"))
    values = sorted(capability.value for capability in Capability)
    text = ", ".join([*values, "fresh"])

    shown = json.loads(machine.hermes("plugins", "show", "box", "--json").stdout)
    assert (shown["capabilities"], shown["fresh"]) == ({"box": values}, {"box": True})
    assert f"box: {text}\n" in machine.hermes("plugins", "show", "box").stdout
    assert "plain: none\n" in machine.hermes("plugins", "show", "plain").stdout

    rows = {row["name"]: row for row in json.loads(machine.hermes("backends", "--json").stdout)}
    assert (rows["box"]["capabilities"], rows["box"]["fresh"]) == (values, True)
    assert (rows["plain"]["capabilities"], rows["plain"]["fresh"], rows["local"]["fresh"]) == (
        [],
        False,
        False,
    )
    assert re.search(f"plugin box +{text} ", machine.hermes("backends").stdout)
