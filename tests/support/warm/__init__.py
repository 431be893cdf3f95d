"""Starts the command line from a process that has already imported it, since imports are most of a start.

Each command still gets a process of its own, with its test's arguments, variables, directory and streams, and
ends as Python does. But the process that the test sees is `relay.py`, so a test of the start itself, of
SIGKILL or of what /proc shows asks for a cold start. HERMES_TEST_COLD=1 makes every start cold.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

COLD = [sys.executable, "-m", "hermes_core"]

_HERE = Path(__file__).parent
_ENVIRON = dict(os.environ)  # before any test has added to it
_TEMPORARY = tempfile.gettempdir()
_ALWAYS = ("hermes_core.cli.app", "hermes_core.cli.run", "hermes_core.sessions.session", "yaml")
_EXTRAS = {"serve": ("hermes_core.server.process",), "mcp": ("hermes_core.mcp.server",)}
_starting = threading.Lock()


def command(arguments, environ):
    """The argv of `hermes ARGUMENTS`. It is a cold start if the variables would change how Python starts."""
    arguments = [*map(str, arguments)]
    path = environ.get("PYTHONPATH", "")
    if (
        _ENVIRON.get("HERMES_TEST_COLD")
        or _read_by_python(environ) != _read_by_python(_ENVIRON)
        or any(Path(entry, "sitecustomize.py").exists() for entry in path.split(os.pathsep))
    ):
        return [*COLD, *arguments]
    extras = (module for word in arguments for module in _EXTRAS.get(word, ()))
    with _starting:
        address = _server((*_ALWAYS, *extras))
    return [sys.executable, "-IS", str(_HERE / "relay.py"), address, *arguments]


def _read_by_python(environ):
    prefixes = ("PYTHON", "LANG", "LC_", "TZ")
    return {name: environ[name] for name in environ if name.startswith(prefixes) and name != "PYTHONPATH"}


@cache
def _server(modules):
    """The address of a server that has imported the modules. It ends when its input does."""
    directory = tempfile.mkdtemp(prefix="ht-warm-", dir=_TEMPORARY)
    address = f"{directory}/socket"
    process = subprocess.Popen(
        [sys.executable, "-P", _HERE / "server.py", address, *modules],
        env={**_ENVIRON, "HOME": directory, "PYTHONPATH": ""},
        cwd=directory,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    atexit.register(_stop, process, directory, os.getpid())
    said = process.stdout.read()
    assert said == b"ready\n", said.decode()
    return address


def _stop(process, directory, owner):
    if os.getpid() == owner:
        with process:
            process.kill()
        shutil.rmtree(directory)
