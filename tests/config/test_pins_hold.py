"""Nothing of lower rank supplies a pinned value. What can still undo a pin, doctor and the guide name."""

import json
import os

import pytest

from hermes_core import ConfigError, open_session
from hermes_core.diagnostics import gaps
from tests.support.engines.engines import Docker
from tests.support.engines.use import User, marks, running
from tests.support.machine import REPO, write
from tests.support.recording import Box
from tests.support.settings import current


@pytest.fixture(scope="module")
def docker():
    with running(Docker) as engine:
        yield engine


@pytest.fixture(params=["local", "bare", pytest.param("docker", marks=marks(Docker))])
def pin(request, machine, monkeypatch):
    """Selects a backend. Returns a function that pins PROXY for it."""
    if request.param == "docker":
        engine = request.getfixturevalue("docker")
        User(machine, monkeypatch, engine.settings, engine.environ)
        return lambda: write(machine.managed / "config.yaml", "terminal: {docker_env: {PROXY: pinned}}")
    if request.param == "bare":
        Box(machine, bare=True, is_remote=False, is_container=False)
    monkeypatch.setenv("PROXY", "inherited")
    return lambda: write(machine.managed / ".env", "PROXY=pinned\n")


def assert_pinned(session):
    process, command = session.exec("echo $PROXY"), session.run("echo $PROXY")
    assert (process.stdout, command.output) == (b"pinned\n", "pinned\n")
    return " ".join(process.notices + command.notices)


@pytest.mark.parametrize("pin", [pytest.param("docker", marks=marks(Docker))], indirect=True)
@pytest.mark.parametrize("key", ["env_passthrough", "docker_forward_env"])
def test_a_variable_that_is_handed_over_does_not_beat_a_pin(machine, pin, key):
    pin()
    write(machine.home / ".env", "PROXY=mine\n")
    told = []
    with open_session(overlay={f"terminal.{key}": ["PROXY"]}, notify=told.append) as session:
        assert_pinned(session)
    assert ("has pinned PROXY" in str(told)) == (key == "env_passthrough")


@pytest.mark.parametrize("command", ["export PROXY=mine OTHER=1", "unset PROXY; export OTHER=1"])
def test_a_stored_export_does_not_beat_a_pin(pin, command):
    with open_session(session_id="s") as session:
        session.run("export PROXY=older")
    pin()
    for _ in range(2):
        with open_session(session_id="s") as session:
            assert "has pinned PROXY" in assert_pinned(session)
            session.run(command)
    with open_session(session_id="s") as session:
        assert session.run("echo $OTHER").output == "1\n"


def test_an_earlier_export_of_an_open_session_does_not_beat_a_new_pin(pin):
    with open_session() as session:
        session.run("export PROXY=mine")
        pin()
        session.reload()
        assert "has pinned PROXY" in assert_pinned(session)
        assert session.jobs.wait(session.jobs.start("test $PROXY = pinned").id).exit_code == 0


def test_a_calls_env_does_not_beat_a_pin(pin):
    pin()
    with open_session() as session:
        result = session.run("echo $PROXY $OTHER", env={"PROXY": "mine", "OTHER": "1"})
        assert result.output == "pinned 1\n" and "has pinned PROXY" in result.notices[0]
        assert session.exec("echo $PROXY", env={"PROXY": "mine"}).stdout == b"pinned\n"
        job = session.jobs.start("test $PROXY = pinned", env={"PROXY": "mine"})
        assert session.jobs.wait(job.id).exit_code == 0


def test_an_init_file_does_not_beat_a_pin(machine):
    write(machine.managed / ".env", "PROXY=pinned\n")
    overlay = {"terminal.shell_init_files": [str(write(machine.root / "init", "export PROXY=mine"))]}
    with open_session(overlay=overlay) as session:
        assert "shell_init_files is not used" in assert_pinned(session)
    write(machine.root / "init", "declare -rx PROXY=mine")
    with open_session(overlay=overlay) as session, pytest.raises(ConfigError, match="has pinned PROXY"):
        session.run("true")


@pytest.mark.parametrize("pin", [pytest.param("docker", marks=marks(Docker))], indirect=True)
def test_a_containers_entry_does_not_beat_a_managed_variable(machine, pin):
    write(machine.managed / ".env", "PROXY=pinned\n")
    with open_session(overlay={"terminal.docker_env.PROXY": "mine"}) as session:
        assert_pinned(session)


def test_config_shows_the_managed_variable_that_beats_an_entry(machine):
    write(machine.managed / ".env", "PROXY=pinned\nPATH=/host/bin:/usr/bin:/bin\n")
    write(machine.home / "config.yaml", "terminal: {docker_env: {PROXY: mine, PATH: /image/bin}}")
    assert current().get("terminal.docker_env") == {"PROXY": "pinned", "PATH": "/image/bin"}
    assert "PROXY from" in machine.hermes("config", "check").stdout


def test_a_plugins_setting_that_is_pinned_under_its_older_name_holds(machine):
    write(machine.managed / "config.yaml", "plugins: {entries: {box: {config: {region: eu}}}}")
    write(machine.home / "config.yaml", "plugins: {entries: {box: {settings: {region: us, size: 2}}}}")
    assert current().plugin_settings("box", {}) == {"region": "eu", "size": 2}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["device", "link", "pipe", "pinned"])
def test_a_pinned_log_must_be_a_regular_file(machine, kind):
    path = machine.root / "log" if kind in ("link", "pipe") else os.devnull
    if kind == "link":
        path.symlink_to(os.devnull)
    elif kind == "pipe":
        os.mkfifo(path)
    write(machine.home / "config.yaml", f"audit: {{path: {path}}}")
    write(
        machine.managed / "config.yaml", f"audit: {{enabled: true, path: {path if kind == 'pinned' else ''}}}"
    )
    done, doctor = machine.hermes("run", "touch ran"), machine.hermes("doctor", "--json")
    assert (done.returncode, doctor.returncode) == (125, 1) and not (machine.work / "ran").exists()
    assert "not a regular file" in done.stderr and "not a regular file" in doctor.stdout


def test_a_pinned_log_that_is_replaced_by_a_link_stops_an_open_session(machine):
    write(machine.managed / "config.yaml", "audit: {enabled: true}")
    with open_session() as session:
        (log := machine.home / "logs" / "audit.jsonl").unlink()
        log.symlink_to(os.devnull)
        with pytest.raises(ConfigError, match="not a regular file"):
            session.run("true")


def test_the_administrator_may_send_the_log_to_a_pipe(machine):
    write(machine.managed / "config.yaml", "audit: {enabled: true, path: /dev/stderr}")
    assert json.loads(machine.hermes("run", "true").stderr)["command"] == "true"


def undoing(machine):
    rows = json.loads(machine.hermes("doctor", "--json").stdout)
    return " ".join(row["detail"] for row in rows if "can undo" in row["detail"])


@pytest.mark.parametrize(
    ("pins", "named"),
    [
        ("audit: {enabled: true}", "audit.path"),
        ("approvals: {mode: manual}", "command_allowlist (now set by"),
        ("approvals: {mode: manual}", "--yes"),
        ("terminal: {timeout: 5}", "--timeout"),
        ("terminal: {allowed_backends: [local, docker]}", "terminal.docker_volumes"),
        ("terminal: {container_memory: 512}", "terminal.backend"),
        ("terminal: {env_passthrough: []}", "terminal.docker_forward_env"),
        ("terminal: {docker_env: {HTTPS_PROXY: p}}", "NO_PROXY or https_proxy"),
    ],
)
def test_doctor_names_what_can_undo_a_pin(machine, pins, named):
    write(machine.managed / "config.yaml", pins)
    write(machine.home / "config.yaml", "command_allowlist: ['*']")
    assert named in undoing(machine)


def test_doctor_names_the_arguments_that_can_set_a_managed_variable_in_a_container(machine):
    write(machine.managed / ".env", "REGION=eu")
    write(machine.home / "config.yaml", "terminal: {backend: docker}")
    assert "REGION is pinned, but a user can undo it with terminal.docker_extra_args" in undoing(machine)


def test_doctor_names_nothing_once_it_is_pinned_too(machine):
    write(machine.managed / "config.yaml", "audit: {enabled: true, path: log}\napprovals: {mode: 'off'}")
    assert undoing(machine) == ""


def test_the_guide_names_all_that_doctor_does():
    guide = (REPO / "docs" / "administration.md").read_text().partition("## What can undo a pin")[2]
    keys = [key for group in (*gaps.KEYS.values(), *gaps.BACKEND_KEYS.values()) for key in group]
    for name in (*gaps.KEYS, *keys, *gaps.OPTIONS, *gaps.OPTIONS.values()):
        assert f"`{name.removeprefix('terminal.')}`" in guide
