"""Moves what a release stored from the machine that recorded it to a test's.

Sandbox names are digests of the profile's path and the user, so the record has a placeholder for each.
The formulas below are the released ones. The recorder fails unless they give what the release really wrote.
"""

import hashlib
import json
import os
import tarfile
import tomllib

import yaml

from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source

INSTALLATION = "terminal/installation.json"
TRANSPORTS = ("stream", "oneshot")

BOX = provider_source("box", is_container=True, session_isolated_when_nonpersistent=True).replace(
    '"BACKEND=" + self.name', '"TASK=" + kwargs["task_id"]'
)


def install_box(machine):
    """A backend that gets sandbox records, and tells commands their sandbox's name as $TASK."""
    install_plugin(machine, "box", BOX, {"name": "box", "kind": "backend", "backends": ["box"]})


def install_project(machine, project):
    """Installs a project that `hermes plugins new` made, by its own entry point."""
    points = tomllib.loads((project / "pyproject.toml").read_text())["project"]["entry-points"]
    [(name, module)] = points["hermes_terminal.plugins"].items()
    files = {path.name: path.read_text() for path in (project / "src" / module).iterdir()}
    install_plugin(machine, name, None, module=module, files=files)


def placeholders(machine, installation):
    def digest(*parts, length):
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:length]

    def engine_digest(*parts):
        return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:10]

    home = os.path.realpath(machine.home)
    task = f"hermes-{digest(installation, os.getuid(), home, length=12)}"
    crashed = f"{task}-{digest('crashed', length=20)}"
    return {
        "<ROOT>": str(machine.root),
        "<CRASHED-TASK>": crashed,
        "<TASK>": task,
        "<CRASHED-RECORD>": digest("box", crashed, length=16),
        **{f"<{name.upper()}-RECORD>": digest(name, task, length=16) for name in ("box", "docker", "modal")},
        "<PROFILE>": engine_digest(home),
        "<VARIANT>": engine_digest(engine_digest(home), task, None, True),
    }


def restore(release, name, machine):
    """Writes the files of one scene into the profile, and returns the scene as it holds for this machine."""
    scene = yaml.safe_load((release / "stored.yaml").read_text())[name]
    text = json.dumps(scene)
    installation = json.loads(scene["files"].get(INSTALLATION, "{}")).get("id")
    for placeholder, value in placeholders(machine, installation).items():
        text = text.replace(placeholder, value)
    scene = json.loads(text)
    for path, content in scene["files"].items():
        write(machine.home / path, content).chmod(0o600)
    return scene


def unpack_plugins(release, directory):
    """`projects/` and `bundles/`, each with one plugin for each transport."""
    with tarfile.open(release / "plugins.tar.xz") as archive:
        for member in archive:
            path = directory / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return directory


def hermes(machine, *args):
    """The output of a command that succeeds."""
    done = machine.hermes(*args)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
