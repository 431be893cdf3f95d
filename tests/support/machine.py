"""A user's machine in a temporary directory."""

import os
import subprocess
import textwrap
import time
from pathlib import Path

from tests.support import warm

REPO = Path(__file__).resolve().parents[2]
HERMES = warm.COLD


class Machine:
    def __init__(self, root):
        self.root = root
        self.user_home = root / "home"
        self.home = self.user_home / ".hermes"
        self.managed = root / "managed"
        self.work = root / "work"
        self.site = root / "site"  # on the PYTHONPATH of `hermes()`, for installed plugins
        for directory in (self.home, self.managed, self.work, self.site):
            directory.mkdir(parents=True)
        self.environ = {
            "HOME": str(self.user_home),
            "HERMES_HOME": str(self.home),
            "HERMES_MANAGED_DIR": str(self.managed),
            # Never the machine's own engine or cluster.
            "DOCKER_HOST": f"unix://{root}/no-docker.sock",
            "KUBECONFIG": str(root / "no-kubeconfig"),
            "UV_CACHE_DIR": os.environ.get("UV_CACHE_DIR", str(REPO / ".cache" / "uv")),
        }

    def hermes(self, *args, env=None, input=None, text=True, prefix=(), timeout=120, cold=False):
        """Runs the real command line, with no terminal. `tests.support.warm` says when `cold` is needed."""
        environ = {**os.environ, "PYTHONPATH": str(self.site), **(env or {})}
        return subprocess.run(
            [*prefix, *HERMES, *map(str, args)] if cold or prefix else warm.command(args, environ),
            env=environ,
            capture_output=True,
            text=text,
            timeout=timeout,
            **({"stdin": subprocess.DEVNULL} if input is None else {"input": input}),
        )


def write(path, text):
    """Writes dedented text, and makes the directories above it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path


def wait_until(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
