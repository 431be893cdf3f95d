"""What users and developers see on a machine that lacks an engine or a setting."""

import os
import subprocess
import sys

import pytest

from hermes_core.backends.ssh.provider import for_any_shell
from tests.support.engines.use import User
from tests.support.machine import REPO
from tests.support.plugins import install_example


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("docker", "Neither docker nor podman is on PATH. Install"),
        ("singularity", "Neither apptainer nor singularity is on PATH. Install"),
        ("ssh", "ssh is not on PATH. Install"),
        ("kubernetes", "kubectl is not on PATH. Install"),
    ],
)
def test_a_missing_program_gives_the_remedy(machine, monkeypatch, backend, message):
    install_example(machine, "kubernetes")
    user = User(machine, monkeypatch, {}, {})
    user.config["plugins"] = {"enabled": ["kubernetes"]}
    user.set(backend=backend)
    assert message in user.failure(env={"PATH": str(machine.work)})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "No SSH host is set."),
        ({"ssh_host": "-V"}, "which is not a host"),
        ({"ssh_host": "box:2222"}, "The port is terminal.ssh_port."),
        ({"ssh_host": "box", "ssh_key": "~/none"}, "none, which cannot be read"),
        (
            {"ssh_host": "box", "ssh_key": "-----BEGIN OPENSSH PRIVATE KEY-----"},
            "terminal.ssh_key holds a key.",
        ),
    ],
)
def test_a_wrong_ssh_setting_is_refused_before_ssh_starts(machine, monkeypatch, settings, message):
    (machine.work / "ssh").touch(0o755)  # found on PATH, and unable to run
    user = User(machine, monkeypatch, {"backend": "ssh", **settings}, {"PATH": str(machine.work)})
    state, detail = user.provider().probe()
    assert state == "needs_setup"
    assert message in detail


def test_the_remote_command_arrives_exactly():
    text = "".join(map(chr, range(1, 128))) + "é\\1 %s\n"
    line = for_any_shell(["printf", "%s", text])
    assert subprocess.run(["sh", "-c", line], capture_output=True).stdout == text.encode()
    assert not {"!", "\n", "`"} & set(line)


@pytest.mark.slow
@pytest.mark.parametrize(("required", "code", "word"), [("", 0, "SKIPPED"), ("1", 1, "is required")])
def test_a_missing_engine_is_named_and_fails_only_where_engines_are_required(machine, required, code, word):
    test = "tests/engines/test_podman.py::test_a_pull_shows_progress"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--basetemp={machine.root}/inner", test],
        env={
            **os.environ,
            "HERMES_TEST_ENGINES_DIR": str(machine.work),
            "HERMES_TEST_REQUIRE_ENGINES": required,
        },
        cwd=REPO,
        capture_output=True,
        text=True,
    )
    assert done.returncode == code
    assert word in done.stdout
    assert "run `make engines`" in done.stdout
