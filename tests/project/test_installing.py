"""The main job, as a user installs it: from the wheel, and from a git URL."""

import shutil
import subprocess

import pytest

from tests.support.machine import REPO
from tests.support.processes import require_bwrap
from tests.support.venvs import Venv, make_venv

pytestmark = pytest.mark.install


def runs_the_main_job(venv, machine):
    assert venv.hermes("run", "echo hi").stdout == "hi\n"
    assert venv.run("hermes-terminal", "--version").stdout.startswith("hermes-terminal ")
    require_bwrap()
    venv.install(REPO / "examples" / "acmebox")
    assert venv.hermes("config", "set", "terminal.backend", "acmebox").returncode == 0
    done = venv.hermes("run", "git init -q d && cd d && git status")
    assert done.returncode == 0 and "No commits yet" in done.stdout, done.stderr
    assert not (machine.work / "d").exists()


def test_the_wheel_runs_the_main_job_outside_the_checkout(machine, tmp_path_factory):
    runs_the_main_job(make_venv(machine.root / "venv", tmp_path_factory), machine)


def test_an_install_from_a_git_url_runs_the_main_job(machine):
    clone = machine.root / "clone"
    for name in ("hermes_core", "sdk", "templates"):
        shutil.copytree(REPO / name, clone / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPO / name, clone)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "copy"]):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run([*git, *arguments], cwd=clone, check=True, capture_output=True)
    venv = Venv(machine.root / "venv")
    venv.install(f"hermes-terminal @ git+{clone.as_uri()}")
    runs_the_main_job(venv, machine)
