"""The main job, as a user installs it: from the wheel, and from a git URL."""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes

import pytest

from hermes_core import __version__
from tests.support.machine import REPO
from tests.support.processes import require_bwrap
from tests.support.venvs import Venv, make_venv, uv, wheel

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


def copy_of_the_source(parent):
    clone = parent / "clone"
    for name in ("hermes_core", "sdk", "templates"):
        shutil.copytree(REPO / name, clone / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPO / name, clone)
    return clone


def test_the_wheel_runs_the_main_job_outside_the_checkout(machine, tmp_path_factory):
    runs_the_main_job(make_venv(machine.root / "venv", tmp_path_factory), machine)


def test_an_install_from_a_git_url_runs_the_main_job(machine):
    clone = copy_of_the_source(machine.root)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "copy"]):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run([*git, *arguments], cwd=clone, check=True, capture_output=True)
    venv = Venv(machine.root / "venv")
    venv.install(f"hermes-terminal @ git+{clone.as_uri()}")
    runs_the_main_job(venv, machine)


def test_the_wheel_and_the_sdist_state_the_version_and_carry_the_license(tmp_path, tmp_path_factory):
    name, text = f"hermes_terminal-{__version__}", (REPO / "LICENSE").read_bytes()
    with zipfile.ZipFile(wheel(tmp_path_factory)) as built:
        assert built.read(f"{name}.dist-info/licenses/LICENSE") == text
        metadata = message_from_bytes(built.read(f"{name}.dist-info/METADATA"))
    assert (metadata["Version"], metadata["License-Expression"]) == (__version__, "MIT")

    uv(
        "build",
        "--sdist",
        "--python",
        sys.executable,
        "--out-dir",
        tmp_path / "dist",
        copy_of_the_source(tmp_path),
    )
    with tarfile.open(tmp_path / "dist" / f"{name}.tar.gz") as built:
        assert built.extractfile(f"{name}/LICENSE").read() == text
