"""Fresh virtualenvs with our real wheel in them.

venv = make_venv(tmp_path / "venv", tmp_path_factory)
venv.install(REPO / "examples" / "acmebox")
assert venv.hermes("plugins", "list").returncode == 0
"""

import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from tests.support.machine import REPO

UV = find_uv_bin()
# Read at import, before a test replaces HOME, so that every test shares one cache.
_CACHE = os.environ.get("UV_CACHE_DIR", str(REPO / ".cache" / "uv"))


def uv(*args, env=None):
    """Runs uv, which must succeed."""
    environ = {"UV_SYSTEM_CERTS": "1", **os.environ, "UV_CACHE_DIR": _CACHE, **(env or {})}
    done = subprocess.run([UV, *map(str, args)], env=environ, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return done


def wheel(tmp_path_factory):
    """Our wheel, built once per test run and shared by the workers of pytest-xdist."""
    base = tmp_path_factory.getbasetemp()
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "wheel"
    with FileLock(f"{directory}.lock"):
        if not list(directory.glob("*.whl")):
            uv("build", "--wheel", "--python", sys.executable, "--out-dir", directory, REPO)
    (built,) = directory.glob("*.whl")
    return built


class Venv:
    """An empty virtualenv. It has no pip unless `seed` is true."""

    def __init__(self, path, *, seed=False):
        self.path = Path(path)
        self.bin = self.path / "bin"
        self.python = self.bin / "python"
        uv("venv", "--python", sys.executable, *(["--seed"] if seed else []), self.path)

    def install(self, *requirements):
        return uv("pip", "install", "--python", self.python, *requirements)

    def uninstall(self, *names):
        return uv("pip", "uninstall", "--python", self.python, *names)

    def run(self, program, *args, env=None, cwd=None, input=None, timeout=280):
        """Runs one of the virtualenv's scripts, as if it were activated."""
        environ = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        environ |= {"VIRTUAL_ENV": str(self.path), "PATH": f"{self.bin}{os.pathsep}{environ['PATH']}"}
        return subprocess.run(
            [self.bin / program, *map(str, args)],
            env={"UV_SYSTEM_CERTS": "1", **environ, **(env or {})},
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=timeout,
            **({"stdin": subprocess.DEVNULL} if input is None else {"input": input}),
        )

    def hermes(self, *args, **options):
        return self.run("hermes", *args, **options)


def make_venv(path, tmp_path_factory, *, seed=False):
    """A fresh virtualenv with hermes-terminal installed from its wheel."""
    venv = Venv(path, seed=seed)
    venv.install(wheel(tmp_path_factory))
    return venv
