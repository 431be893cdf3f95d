"""Each main command once, so that each dependency is really used. `make test-lowest` builds on this."""

import json
import os
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.release.stored import hermes, install_project
from tests.support.machine import REPO, write


@pytest.mark.skipif(not os.environ.get("HERMES_TEST_LOWEST"), reason="only for `make test-lowest`")
def test_the_declared_floors_are_the_versions_under_test():
    project = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = map(Requirement, [*project["dependencies"], *extras["server"], *extras["mcp"]])
    floors = {(r.name, Version(s.version)) for r in declared for s in r.specifier if s.operator == ">="}
    assert floors == {(name, Version(version(name))) for name, _ in floors}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["", "run", "config set", "plugins", "plugins new", "setup", "serve"])
def test_help_is_printed(machine, command):
    assert f"Usage: hermes {command}" in hermes(machine, *command.split(), "--help")


@pytest.mark.parametrize("words", ["rn", "run", "run --timeout soon true", "plugins new a --transport b"])
def test_wrong_usage_is_explained(machine, words):
    done = machine.hermes(*words.split())
    assert done.returncode == 2 and "Usage:" in done.stderr and "Traceback" not in done.stderr, done.stderr


def test_commands_are_run_and_judged(machine):
    assert hermes(machine, "--version").startswith("hermes-terminal ")
    assert hermes(machine, "run", "echo", "-n", "hi") == "hi"
    assert machine.hermes("run", "exit 3").returncode == 3
    verdict = json.loads(hermes(machine, "explain", "--json", 'for d in a; do echo "$(rm -rf /)"; done'))
    assert verdict["decision"] == "ask" and "rm -rf" in str(verdict["reasons"])


def test_files_are_copied(machine):
    write(machine.work / "here", "text")
    hermes(machine, "cp", "here", ":there")
    assert (machine.work / "there").read_text() == "text"


@pytest.mark.slow
def test_settings_are_saved_and_shown(machine):
    hermes(machine, "setup", "--backend", "local", "--no-input")
    hermes(machine, "config", "set", "terminal.timeout", "77")
    hermes(machine, "config", "set", "SOME_NAME", "two words")
    assert hermes(machine, "config", "get", "terminal.timeout") == "77\n"
    assert hermes(machine, "config", "get", "--raw", "SOME_NAME") == "two words\n"
    assert "77" in hermes(machine, "config")


@pytest.mark.parametrize("command", ["status", "doctor", "backends"])
def test_the_backend_is_reported(machine, command):
    assert "local" in hermes(machine, command)


def test_a_plugin_is_made_listed_tested_and_bundled(machine):
    hermes(machine, "plugins", "new", "mybox", "--no-input")
    install_project(machine, machine.work / "hermes-backend-mybox")
    assert "mybox" in hermes(machine, "plugins", "list")
    assert json.loads(hermes(machine, "plugins", "test", "mybox", "--only", "manifest", "--json"))["passed"]
    hermes(machine, "plugins", "bundle", "mybox", "--to", "bundles")
    assert (machine.work / "bundles/mybox/bundle.json").is_file()
    assert "no sandboxes" in hermes(machine, "sandboxes", "list")
