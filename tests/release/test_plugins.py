"""Plugins and bundles that a release's templates made still load and run commands."""

import os
import shutil
import subprocess
import sys

import pytest

from hermes_core import open_session
from tests.release.stored import TRANSPORTS, hermes, install_project, unpack_plugins
from tests.support.machine import write

pytestmark = pytest.mark.parametrize("name", [f"old-{transport}" for transport in TRANSPORTS])


@pytest.fixture
def made(release, machine):
    return unpack_plugins(release, machine.root / "made")


def works_as_a_backend(machine, name):
    prefix = name.upper().replace("-", "_")
    hermes(machine, "config", "set", "terminal.backend", name)
    hermes(machine, "config", "set", f"plugins.entries.{name}.settings.region", "north")
    write(machine.home / ".env", f"{prefix}_TOKEN=a-secret-token\n")
    with open_session(cwd=machine.work) as session:
        session.run("mkdir below && cd below && export KEPT=yes")
        result = session.run(f"echo $KEPT ${prefix}_REGION ${{{prefix}_TOKEN-hidden}}; (exit 3)")
        assert (result.output, result.exit_code, result.backend) == ("yes north hidden\n", 3, name)
        session.write_file("data", b"\0\xff")
        assert session.read_file("data") == (machine.work / "below/data").read_bytes() == b"\0\xff"
        assert session.jobs.wait(session.jobs.start("exit 4").id, 60).exit_code == 4
        assert session.run("sleep 60", timeout=0.3).timed_out


def test_an_installed_plugin_works(machine, monkeypatch, made, name):
    install_project(machine, made / "projects" / f"hermes-backend-{name}")
    monkeypatch.syspath_prepend(machine.site)
    works_as_a_backend(machine, name)


@pytest.mark.slow
def test_a_bundle_works(machine, made, name):
    shutil.copytree(made / "bundles" / name, machine.home / "plugins" / name)
    hermes(machine, "plugins", "enable", name)
    works_as_a_backend(machine, name)


@pytest.mark.slow
def test_the_tests_of_a_plugin_still_run_the_kit(made, name):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", "commands or manifest", "--basetemp", made / "tmp"],
        cwd=made / "projects" / f"hermes-backend-{name}",
        env={key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
