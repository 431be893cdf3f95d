import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.machine import REPO, write
from tests.support.plugins import BY_REGISTER, enable, install_example, install_plugin, provider_source

SCHEMA = {"size": {"type": "int", "default": 2}, "token": {"type": "secret", "env": "BOX_TOKEN"}}

BY_ENTRY_POINT = """
from hermes_sdk.agent import register
register(Context("box"))
create = lambda: providers["box"].create_environment(cwd="/root", timeout=60, image="", container_config={})
"""


def in_agent(machine, *scripts, bare=False, **env):
    """`bare` leaves out everything but the standard library."""
    done = subprocess.run(
        [sys.executable, *(["-I", "-S"] if bare else []), Path(__file__).with_name("stand_in_agent.py")],
        input="\n".join(map(textwrap.dedent, scripts)),
        env={**os.environ, "PYTHONPATH": str(machine.site), **env},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def bundle(machine, name, to="out"):
    return machine.hermes("plugins", "bundle", name, "--to", to)


def test_the_directory_follows_what_the_agent_passes(machine):
    install_plugin(machine, "box", provider_source("box"))
    script = """
        environment = create()
        run = lambda command, cwd: environment.execute(command, cwd=cwd, bounded_capture=True)
        assert run("pwd", "/root")["output"] == os.environ["HOME"] + "\\n"
        moved = run("cd /usr; (exit 3)", "/root")
        assert (moved["returncode"], moved["cwd"], moved["cwd_observed"]) == (3, "/usr", True)
        assert run("pwd", "/etc")["output"] == "/etc\\n" and environment.cwd == "/usr"
        assert run("pwd", "/usr")["output"] == "/usr\\n"
        assert run("echo ran", "/nosuch")["returncode"] == 126
        environment.cleanup()
    """
    in_agent(machine, BY_ENTRY_POINT, script)


def test_a_file_tools_script_has_a_shell_of_its_own(machine):
    install_plugin(machine, "box", provider_source("box", registration=BY_REGISTER))
    script = """
        environment = create()
        environment.execute("t=mine; set -u", bounded_capture=True)
        tool = environment.execute("t=$no; trap 'echo end' EXIT; cat; exit 2", cwd="/", stdin_data="in ")
        assert (tool["output"], tool["returncode"]) == ("in end\\n", 2), tool
        assert environment.execute("echo $t", bounded_capture=True)["output"] == "mine\\n"
        environment.cleanup()
    """
    in_agent(machine, BY_ENTRY_POINT, script)


def test_a_lost_connection_is_a_failure_that_the_agent_will_not_retry(machine):
    source = provider_source("box").replace("StreamEnvironment(prefix=prefix, ", "Flaky(")
    flaky = """
        from hermes_sdk import ConnectionLost, OneShotEnvironment
        import os, subprocess
        class Flaky(OneShotEnvironment):
            def run(self, command, timeout):
                if os.path.exists("down"):
                    raise ConnectionLost("The line dropped.", may_have_run=True)
                done = subprocess.run(command, shell=True, input=b"", capture_output=True)
                return done.stdout, done.returncode
    """
    install_plugin(machine, "box", textwrap.dedent(flaky) + source)
    script = """
        environment = create()
        Path("down").touch()
        result = environment.execute("true", bounded_capture=True)
        assert result["returncode"] == 125 and "may have run" in result["output"], result
        Path("down").unlink()
        environment.cleanup()
    """
    in_agent(machine, BY_ENTRY_POINT, script)


def test_a_sandbox_that_is_gone_is_recreated_and_the_command_runs_once(machine):
    vanishing = """
        import os
        from hermes_sdk import SandboxGone, StreamEnvironment
        class Vanishing(StreamEnvironment):
            def execute(self, *args, **kwargs):
                if os.path.exists("gone"):
                    os.remove("gone")
                    raise SandboxGone("It expired.")
                return super().execute(*args, **kwargs)
    """
    source = provider_source("box").replace("return StreamEnvironment", "return Vanishing")
    install_plugin(machine, "box", textwrap.dedent(vanishing) + source)
    script = """
        environment = create()
        Path("gone").touch()
        result = environment.execute("echo ran >>log; cat log", cwd="/root", bounded_capture=True)
        assert (result["output"], result["environment_recreated"]) == ("ran\\n", True), result
        environment.cleanup()
    """
    in_agent(machine, BY_ENTRY_POINT, script)


def test_settings_are_typed_and_checked_and_credentials_hidden(machine):
    install_plugin(machine, "box", provider_source("box"), {"config_schema": SCHEMA})
    script = """
        environment = create()
        assert environment.scope.settings == {"size": 2} and environment.scope.secret("BOX_TOKEN") == "secret"
        assert environment.execute("echo $BOX_TOKEN")["output"] == "\\n"
        assert providers["box"].strip_env_keys == {"BOX_TOKEN"}
        environment.cleanup()
        settings["size"] = "large"
        try:
            create()
        except EnvironmentConnectionError as error:
            print(error)
    """
    assert "plugins.entries.box.settings.size" in in_agent(
        machine, BY_ENTRY_POINT, script, BOX_TOKEN="secret"
    )


@pytest.mark.slow
@pytest.mark.parametrize("example", ["acmebox", "kubernetes", "sprites"])
def test_each_example_registers_as_a_bundle(machine, example):
    install_example(machine, example)
    assert bundle(machine, example).returncode == 0
    script = f"load_directory('{machine.work}/out/{example}'); print(*providers)"
    assert in_agent(machine, script, bare=True) == f"{example}\n"


@pytest.mark.slow
def test_two_bundles_run_side_by_side_on_the_standard_library_alone(machine):
    for name in ("one", "two"):
        source = f"import hermes_sdk.errors, hermes_backend_{name}.part\n" + provider_source(name)
        install_plugin(machine, name, source, files={"part.py": "from hermes_core import HermesError"})
        assert bundle(machine, name).returncode == 0
    script = """
        for name in ("one", "two"):
            load_directory(os.path.abspath(f"out/{name}"))
        for provider in providers.values():
            environment = provider.create_environment(cwd="/", timeout=60)
            print(environment.execute("echo $BACKEND")["output"], end="")
            environment.cleanup()
        assert "hermes_sdk" not in sys.modules
    """
    assert in_agent(machine, script, bare=True) == "one\ntwo\n"


def test_a_bundle_in_a_shared_home_works_here_too(machine):
    install_plugin(machine, "box", provider_source("box"), {"backends": ["box"], "config_schema": SCHEMA})
    bundle(machine, "box", machine.home / "plugins")
    enable(machine.home, "box")
    without_the_package = {"PYTHONPATH": ""}
    assert (
        machine.hermes("run", "--backend", "box", "echo $BACKEND", env=without_the_package).stdout == "box\n"
    )


def test_a_bundle_carries_our_license_with_our_code_alone(machine):
    install_plugin(machine, "box", provider_source("box"))
    assert bundle(machine, "box").returncode == 0
    [carried] = (machine.work / "out/box").rglob("LICENSE")
    assert carried.parent.name == "hermes_sdk"
    assert carried.read_text() == (REPO / "LICENSE").read_text()


def test_a_bundle_replaces_only_a_bundle(machine):
    install_plugin(machine, "box", provider_source("box"))
    mine = write(machine.work / "out" / "box" / "mine.txt", "")
    assert "is not a bundle" in bundle(machine, "box").stderr and mine.exists()

    bundle(machine, "box", "new")
    stale, git = (write(machine.work / "new" / "box" / name, "") for name in ("stale.py", ".git/HEAD"))
    assert bundle(machine, "box", "new").returncode == 0 and git.exists() and not stale.exists()
    assert json.loads((git.parents[1] / "bundle.json").read_text())["version"] == 1


def test_a_plugin_that_needs_the_core_cannot_be_bundled(machine):
    install_plugin(machine, "box", "from hermes_core.config import resolve\n" + provider_source("box"))
    assert "imports hermes_core.config" in bundle(machine, "box").stderr and not os.listdir("out")


def test_the_hermes_script_hands_over_to_an_installed_agent(machine):
    def script(name):
        argv = [sys.executable, "-c", f"from hermes_core.cli import {name}; {name}()", "--version"]
        done = subprocess.run(
            argv, env={**os.environ, "PYTHONPATH": str(machine.site)}, capture_output=True, text=True
        )
        return done.stdout.split()[0], done.returncode

    write(machine.site / "hermes_cli" / "main.py", "def main():\n    print('agent')\n    return 7")
    assert script("hermes") == ("hermes-terminal", 0), "a package of that name alone is not the agent"
    info = machine.site / "hermes_agent-1.dist-info"
    write(info / "METADATA", "Name: hermes-agent\nVersion: 1\n")
    write(info / "entry_points.txt", "[console_scripts]\nhermes = hermes_cli.main:main\n")
    assert (script("hermes"), script("main")) == (("agent", 7), ("hermes-terminal", 0))


def test_the_agent_can_attach_a_file_of_the_sandbox(machine):
    install_plugin(machine, "box", provider_source("box"))
    script = """
        environment, home, data = create(), Path.home(), bytes(range(256)) * 400
        (home / "café 1.png").write_bytes(data)
        (home / "link").symlink_to("café 1.png")
        environment.execute("readlink() { echo /wrong; }; set -x", bounded_capture=True)
        assert environment._remote_home == str(home)
        assert environment.fetch_realpath(f"{home}/link") == f"{home}/café 1.png"
        assert environment.fetch_realpath(f"{home}/nosuch") is None
        environment.fetch_file(f"{home}/café 1.png", Path("copy"), max_bytes=len(data))
        assert Path("copy").read_bytes() == data
        for path, cause in {"link": "larger than", "nosuch": "no such", "/dev/zero": "regular"}.items():
            try:
                environment.fetch_file(path, Path("refused"), max_bytes=len(data) - 1)
            except FileFetchError as error:
                assert cause in str(error) and not Path("refused").exists(), error
            else:
                sys.exit(f"{path} was fetched")
        environment.cleanup()
    """
    in_agent(machine, BY_ENTRY_POINT, script)
