"""Users of a backend, the frameworks' own commands, and the examples in the docs."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.engines.use import User
from tests.support.machine import REPO, Machine
from tests.support.plugins import install_example
from tests.support.processes import require_bwrap

OFFLINE = Path(__file__).with_name("offline")


def as_user(machine, monkeypatch, engine=None):
    """Selects the engine, or acmebox. Sandboxes are persistent, as by default, unless an adapter says not."""
    monkeypatch.setenv("PYTHONPATH", f"{OFFLINE}:{machine.site}")
    if not engine:
        require_bwrap()
    if example := {None: "acmebox", "kubernetes": "kubernetes"}.get(engine and engine.name):
        install_example(machine, example)
        monkeypatch.syspath_prepend(machine.site)
    settings, environ = (engine.settings, engine.environ) if engine else ({"backend": "acmebox"}, {})
    user = User(machine, monkeypatch, settings, environ)
    user.config["terminal"] = dict(settings)
    user.set()
    return user


@contextmanager
def another_user(tmp_path_factory, engine=None):
    """For opening a session that outlives one test."""
    machine = Machine(tmp_path_factory.mktemp("shared"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("TERMINAL_")]:
            patch.delenv(name)
        for name, value in machine.environ.items():
            patch.setenv(name, value)
        patch.chdir(machine.work)
        yield as_user(machine, patch, engine)


def run_script(script):
    """Runs shell code with this virtualenv active. It must succeed."""
    done = subprocess.run(
        ["bash", "-ec", script],
        env={**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def example(page, containing):
    """The one block of code on a page of the docs that has this text."""
    blocks = re.findall(r"(?ms)^```\w+\n(.*?)^```$", (REPO / "docs" / page).read_text())
    [block] = [block for block in blocks if containing in block]
    return block
