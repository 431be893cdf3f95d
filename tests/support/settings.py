"""A backend that records what it receives, and other helpers for tests of settings."""

import functools
import json
import os
import subprocess

import pytest

from hermes_core.config import Launch, resolve
from tests.support.plugins import install_plugin

RECORDER = """
import json
from hermes_sdk import StreamEnvironment, TerminalEnvironmentProvider, hookimpl

class Recorder(TerminalEnvironmentProvider):
    name = ""
    is_container = True
    strip_env_keys = {"BOX_TOKEN"}

    def __init__(self, name):
        self.name = name

    def create_environment(self, **arguments):
        scope = self.scope
        record = dict(
            arguments, backend=self.name, terminal=dict(scope.terminal), settings=dict(scope.settings),
            token=scope.secret("BOX_TOKEN"),
        )
        with open(scope.launch_dir / "created.jsonl", "a") as log:
            log.write(json.dumps(record) + "\\n")
        return StreamEnvironment(prefix=["env", "BACKEND=" + self.name], cwd="/", scope=scope)

@hookimpl
def hermes_terminal_providers():
    return [Recorder("box"), Recorder("crate")]
"""

MANIFEST = """
name: recorder
kind: backend
backends: [box, crate]
strip_env_keys: [BOX_TOKEN]
config_schema:
  region: {type: str, default: eu, choices: [eu, us]}
  python: {type: str, default: "3.12"}
  size: {type: int, default: 1}
  token: {type: secret, env: BOX_TOKEN}
"""


def install_recorder(machine, monkeypatch):
    """Gives the backends `box` and `crate`. Returns a function that lists the sandboxes they created."""
    install_plugin(machine, "recorder", RECORDER, MANIFEST)
    monkeypatch.syspath_prepend(machine.site)
    log = machine.work / "created.jsonl"
    return lambda: [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def current(**launch):
    return resolve(Launch.capture(**launch))


@functools.cache
def bound_by_permissions():
    """A command prefix under which file modes apply, even to root."""
    if os.geteuid() != 0:
        return ()
    prefix = ("setpriv", "--inh-caps=-all", "--bounding-set=-all")
    if subprocess.run(["env", *prefix, "true"], capture_output=True).returncode:
        pytest.skip("root cannot drop its capabilities here")
    return prefix
