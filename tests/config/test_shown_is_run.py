"""What `config get` shows is what a backend receives, through real sessions and a recording plugin."""

import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from typer.testing import CliRunner

from hermes_core import open_session
from hermes_core.cli.app import app
from hermes_core.config import PinnedError
from tests.support.machine import write
from tests.support.settings import install_recorder

PLUGIN = "plugins.entries.recorder.settings"
CANDIDATES = {
    "terminal.backend": ["box", "crate"],
    "terminal.timeout": [21, 22, 23, 24.5, 25],
    "terminal.container_memory": [0, 512, 1024, 2048],
    "terminal.container_persistent": [True, False],
    "terminal.docker_network": [True, False],
    "terminal.docker_image": ["a", "b:1", "c"],
    "terminal.docker_extra_args": [[], ["-x"], ["-y", "22:22"]],
    "terminal.docker_env": [{"A": "1"}, {"A": "2", "B": "off"}, {"C": "3.10"}],
    f"{PLUGIN}.size": [2, 3, 4],
    f"{PLUGIN}.python": ["3.10", "3.11"],
}
DEFAULTS = dict(
    zip(
        CANDIDATES,
        ["local", 180, 5120, True, True, "nousresearch/hermes-sandbox:desktop", [], {}, 1, "3.12"],
        strict=True,
    )
)
ORDER = ["shell", "profile .env", "overlay", "profile config", "choice", "managed .env", "managed config"]


@pytest.fixture
def created(machine, monkeypatch):
    return install_recorder(machine, monkeypatch)


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


def as_variables(layer):
    names = {"terminal.backend": "TERMINAL_ENV"}
    return {names.get(key, key.upper().replace(".", "_")): as_text(value) for key, value in layer.items()}


def as_yaml(layer):
    tree = {}
    for key, value in layer.items():
        *parents, last = key.split(".")
        branch = tree
        for name in parents:
            branch = branch.setdefault(name, {})
        branch[last] = value
    return yaml.safe_dump(tree)


def random_layers(rng):
    layers = {}
    for name in ORDER:
        keys = [key for key in CANDIDATES if name.endswith(("config", "overlay")) or PLUGIN not in key]
        keys = ["terminal.backend"] if name == "choice" else keys
        nothing = [None] if name.endswith("config") else []
        layers[name] = {key: rng.choice(CANDIDATES[key] + nothing) for key in keys if rng.random() < 0.3}
    layers["shell"].setdefault("terminal.backend", "box")
    return layers


def expected_from(layers):
    values = dict(DEFAULTS)
    for name in ORDER:
        for key, value in layers[name].items():
            if value is not None:
                values[key] = values[key] | value if isinstance(value, dict) else value
    return values


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_what_config_get_shows_is_what_the_backend_receives(machine, monkeypatch, created, seed):
    layers = random_layers(random.Random(seed))
    for name, value in as_variables(layers["shell"]).items():
        monkeypatch.setenv(name, value)
    for owner, directory in (("profile", machine.home), ("managed", machine.managed)):
        variables = as_variables(layers[f"{owner} .env"])
        write(directory / ".env", "".join(f"{name}='{value}'\n" for name, value in variables.items()))
        write(directory / "config.yaml", as_yaml(layers[f"{owner} config"]))
    write(machine.work / ".env", "TERMINAL_ENV=local\nTERMINAL_TIMEOUT=1\n")

    def shown(key):
        options = [word for k, v in layers["overlay"].items() for word in ("--set", f"{k}={as_text(v)}")]
        return json.loads(CliRunner().invoke(app, [*options, "config", "get", key, "--json"]).stdout)

    expected, choice = expected_from(layers), layers["choice"].get("terminal.backend")
    terminal, settings = shown("terminal"), shown(PLUGIN)
    assert {key: (settings if PLUGIN in key else terminal)[key.rpartition(".")[2]] for key in CANDIDATES} == (
        expected_from(layers | {"choice": {}})
    )
    if choice not in (None, expected["terminal.backend"]):
        with pytest.raises(PinnedError):
            open_session(backend=choice, overlay=layers["overlay"])
        return

    with open_session(backend=choice, overlay=layers["overlay"]) as session:
        assert session.run("echo $BACKEND").output == f"{expected['terminal.backend']}\n"
    (record,) = created()
    assert record["terminal"] == terminal | {"backend": expected["terminal.backend"]}
    assert (record["settings"], record["timeout"]) == (settings, terminal["timeout"])
    container = record["container_config"]
    for name in (
        "container_memory",
        "container_persistent",
        "docker_network",
        "docker_env",
        "docker_extra_args",
    ):
        assert container[name] == terminal[name]
    pins = [layers[name].get("terminal.docker_image") for name in ORDER[-2:]]
    assert container["docker_image_pinned"] == any(pins)


@pytest.mark.slow
@pytest.mark.parametrize("user_files", [True, False])
def test_get_doctor_and_run_all_follow_the_pin(machine, created, user_files):
    write(machine.managed / "config.yaml", "terminal: {backend: box, docker_env: {A: '1'}}")
    if user_files:
        write(machine.home / "config.yaml", "terminal: {backend: local, docker_env: {B: '2'}}")
        write(machine.home / ".env", "TERMINAL_ENV=local")
    assert machine.hermes("config", "get", "terminal.backend").stdout == "box\n"
    assert "It ran on box" in machine.hermes("doctor", "--live").stdout
    assert machine.hermes("run", "echo $BACKEND").stdout == "box\n"
    environment = {"A": "1", "B": "2"} if user_files else {"A": "1"}
    assert [record["container_config"]["docker_env"] for record in created()] == [environment] * 2


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"home/config.yaml": "terminal: {backend: box}\nx: [1,"}, [], "config.yaml, line 2"),
        ({"home/config.yaml": "terminal: {backend: gone}"}, [], "gone"),
        ({"home/.env": "TERMINAL_TIMEOUT=0"}, [], "TERMINAL_TIMEOUT"),
        ({"managed/config.yaml": "x: [1,", "managed/strict": ""}, [], "strict"),
        ({"managed/config.yaml": "terminal: {allowed_backends: [box]}"}, [], "not allowed"),
        (
            {"managed/config.yaml": "terminal: {backend: box}"},
            ["--backend", "local"],
            "Cannot set 'terminal.backend'",
        ),
    ],
)
def test_settings_that_cannot_be_followed_run_nothing_on_the_host(machine, created, files, options, message):
    for name, text in files.items():
        directory, file = name.split("/")
        write(getattr(machine, directory) / file, text)
    result = machine.hermes("run", *options, f"touch {machine.work}/m")
    assert result.returncode == 125
    assert message in result.stderr
    assert not (machine.work / "m").exists()


def test_a_broken_managed_file_is_reported_by_a_command_that_still_runs(machine):
    path = write(machine.managed / "config.yaml", "x: [1,")
    result = machine.hermes("run", "echo ok")
    assert (result.returncode, result.stdout) == (0, "ok\n")
    assert str(path) in result.stderr


def test_a_live_session_keeps_its_backend_and_deny_rules_when_the_file_breaks(machine, created):
    path = write(machine.home / "config.yaml", "terminal: {backend: box}\napprovals: {deny: ['touch m']}")
    said = []
    with open_session(notify=said.append) as session:
        write(path, "x: [1,")
        session.reload()
        assert session.run("echo $BACKEND").output == "box\n"
        assert session.explain("touch m").decision == "deny"
    assert any("last good" in message for message in said)


def test_a_credential_from_the_project_is_announced(machine, created):
    path = write(machine.work / ".env", "BOX_TOKEN=canary-project")
    said = []
    with open_session(backend="box", notify=said.append) as session:
        session.run("true")
    assert created()[0]["token"] == "canary-project"
    assert any(str(path) in message and "canary" not in message for message in said)


@pytest.mark.slow
def test_profiles_in_one_process_see_only_their_own(machine, created):
    for name, backend in (("a", "box"), ("b", "crate")):
        home = machine.home / "profiles" / name
        write(home / "config.yaml", f"terminal: {{backend: {backend}, docker_env: {{OWNER: {name}}}}}")
        write(home / ".env", f"BOX_TOKEN=token-of-{name}")
    before = dict(os.environ)

    def run(profile):
        with open_session(profile=profile) as session:
            return session.run("echo $BACKEND$BOX_TOKEN").output

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, "abba" * 2)) == ["box\n", "crate\n", "crate\n", "box\n"] * 2
    seen = {(r["backend"], r["token"], r["terminal"]["docker_env"]["OWNER"]) for r in created()}
    assert seen == {("box", "token-of-a", "a"), ("crate", "token-of-b", "b")}
    assert os.environ == before
