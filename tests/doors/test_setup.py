import pytest
import yaml

from hermes_core.config import Launch, resolve
from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source
from tests.support.terminal import CTRL_C, DOWN, ENTER, UP, Terminal

ACME = f"""{provider_source("acme", description="Acme's <b>sandboxes</b>.")}
Provider.is_available = lambda self: bool(self.scope.secret("ACME_KEY"))
Provider.setup_instructions = lambda self: ["Get a key from Acme.\\x1b[2J"]
Provider.post_setup = lambda self: print("post_setup in", self.scope.settings["region"])
"""
SCHEMA = {
    "api_key": {"type": "secret", "env": "ACME_KEY", "label": "API key", "required": True},
    "region": {"choices": ["eu", "us"], "default": "eu"},
    "cpus": {"type": "int", "default": 2},
    "gpu": {"type": "bool", "default": False},
}
KEY = "canary #1 $'x"


@pytest.fixture(autouse=True)
def acme(machine):
    manifest = {"name": "acme", "backends": ["acme"], "strip_env_keys": ["ACME_KEY"], "config_schema": SCHEMA}
    return install_plugin(machine, "acme", ACME, yaml.safe_dump(manifest, sort_keys=False))


def saved(machine):
    return yaml.safe_load((machine.home / "config.yaml").read_text())


def nothing_is_saved(machine):
    return not (machine.home / "config.yaml").exists() and not (machine.home / ".env").exists()


def test_a_plugin_is_picked_set_up_and_tested_in_a_terminal(machine):
    with Terminal(machine, "setup") as terminal:
        terminal.expect("needs set-up")
        terminal.expect("Acme's <b>sandboxes</b>.")
        for keys, shown in [
            (UP + ENTER, "Get a key from Acme.\\x1b[2J"),
            ("", "API key"),
            (ENTER, "This is required."),
            (KEY + ENTER, "region"),
            (DOWN + ENTER, "cpus [2]"),
            ("x" + ENTER, "must be a whole number"),
            ("\x7f4" + ENTER, "gpu"),
            ("y", "post_setup in us"),
            ("", "Run a test command"),
            ("y", "The test command ran on acme"),
        ]:
            terminal.press(keys)
            terminal.expect(shown)
        assert terminal.wait() == 0
    assert "canary" not in terminal.text
    assert saved(machine) == {
        "terminal": {"backend": "acme"},
        "plugins": {"entries": {"acme": {"settings": {"region": "us", "cpus": 4, "gpu": True}}}},
    }
    assert (machine.home / ".env").stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_ctrl_c_saves_nothing(machine):
    with Terminal(machine, "setup", "--backend", "acme") as terminal:
        terminal.expect("API key")
        terminal.press(KEY + ENTER)
        terminal.expect("region")
        terminal.press(CTRL_C)
        assert terminal.wait() == 130
    assert "Nothing was saved" in terminal.text and nothing_is_saved(machine)


@pytest.mark.slow
def test_pinned_choices_are_shown_as_locked_and_the_rest_is_asked(machine):
    pins = "terminal: {backend: acme}\nplugins: {entries: {acme: {settings: {region: us, cpus: 1, gpu: no}}}}"
    pin = write(machine.managed / "config.yaml", pins)
    with Terminal(machine, "setup", "--no-test") as terminal:
        terminal.expect(f"locked to acme by your administrator ({pin})")
        terminal.expect("API key")
        terminal.press(KEY + ENTER)
        terminal.expect("region: locked by your administrator")
        assert terminal.wait() == 0
    assert not (machine.home / "config.yaml").exists()
    for flags in (["--backend", "local"], ["--option", "region=eu"]):
        done = machine.hermes("setup", *flags)
        assert done.returncode == 1 and "managed by your administrator" in done.stderr


def test_flags_do_the_same_without_a_terminal(machine):
    write(machine.home / "config.yaml", "# mine\nmodel: x\n")
    flags = ["--backend", "Acme", "--option", "api_key=-", "--option", "cpus=4", "--test"]
    done = machine.hermes("setup", *flags, input=f"{KEY}\r\n")
    assert done.returncode == 0, done.stderr
    assert "post_setup in eu" in done.stdout and "The test command ran on acme" in done.stdout
    assert "canary" not in done.stdout + done.stderr
    assert (machine.home / "config.yaml").read_text().startswith("# mine\nmodel: x\n")
    assert saved(machine)["plugins"]["entries"]["acme"]["settings"] == {"cpus": 4}
    assert resolve(Launch.capture()).variable("ACME_KEY").value == KEY


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "--backend NAME"),
        ("--backend nosuch", "no backend called 'nosuch'"),
        ("--backend a/b", "no backend called 'a/b'"),
        ("--backend acme", "--option api_key=VALUE"),
        ("--backend acme --option api_key=k --option cpus=many", "whole number"),
        ("--backend acme --option api_key=k --option colour=red", "api_key, region, cpus, gpu"),
        ("--backend acme --option api_key=-", "has no value"),
    ],
)
def test_a_wrong_or_missing_answer_saves_nothing(machine, flags, cause):
    done = machine.hermes("setup", *flags.split())
    assert done.returncode == 1 and cause in done.stderr
    assert nothing_is_saved(machine)


def test_instructions_are_shown_while_a_required_setting_is_unset(machine):
    manifest = {"name": "acme", "backends": ["acme"], "config_schema": {"region": {"required": True}}}
    install_plugin(machine, "acme", ACME, manifest)
    done = machine.hermes("setup", "--backend", "acme", "--option", "region=moon")
    assert "Get a key from Acme" in done.stdout and "post_setup in moon" in done.stdout
    assert "commands cannot run yet" in done.stderr


@pytest.mark.slow
def test_it_starts_a_profile_and_repairs_a_wrong_backend(machine):
    write(machine.home / "config.yaml", "terminal: {backend: not a name}")
    for profile, home in (("new", machine.home / "profiles/new"), ("default", machine.home)):
        assert machine.hermes("--profile", profile, "setup", "--backend", "local").returncode == 0
        assert "backend: local" in (home / "config.yaml").read_text()


def test_a_built_in_asks_for_its_own_settings(machine):
    done = machine.hermes("setup", "--backend", "docker", "--option", "docker_image=debian:12")
    assert saved(machine) == {"terminal": {"backend": "docker", "docker_image": "debian:12"}}, done.stderr


@pytest.mark.slow
def test_a_failing_post_setup_or_test_command_is_a_failure(machine, acme):
    flags = ["setup", "--backend", "acme", "--option", "ACME_KEY=k", "--test"]
    for member in ("post_setup", "create_environment"):
        write(acme / "__init__.py", f"{ACME}\nProvider.{member} = lambda self, **_: 1 / 0\n")
        done = machine.hermes(*flags)
        assert done.returncode == 1 and "division by zero" in done.stderr and "Traceback" not in done.stderr
