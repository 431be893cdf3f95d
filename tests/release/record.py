"""Records a release in `recorded/VERSION`. Run it on the release's commit, as root, after `make engines`:

    .venv/bin/python -m tests.release.record

First add to `python_surface.py` the modules and the handed-out objects that the release has made public.
"""

import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

import yaml

from hermes_core import __version__
from tests.cloud import namespace
from tests.cloud.standins.modal import ModalStandIn
from tests.cloud.vendors import VENDORS, Cloud
from tests.release import RECORDED, door_surface, python_surface, stored
from tests.release.stored import hermes
from tests.support.engines.engines import Docker
from tests.support.machine import REPO, Machine, write


@contextmanager
def new_machine():
    inherited = {k: v for k, v in os.environ.items() if not re.match("TERMINAL_|HERMES_(?!TEST_)", k)}
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root).resolve())
        with patch.dict(os.environ, inherited | machine.environ, clear=True), chdir(machine.work):
            yield machine


def surface(machine):
    doors = {
        "commands": door_surface.commands(),
        "routes": door_surface.routes(machine),
        "tools": door_surface.tools(machine),
    }
    with python_surface.live_objects(machine) as objects:
        return {"python": python_surface.describe(*objects), **doors}


def named_session(machine):
    (machine.work / "a project").mkdir()
    command = "cd 'a project'; export CC=clang NOTE='two\nlines, é'; unset UNWANTED"
    with patch.dict(os.environ, UNWANTED="inherited"):
        hermes(machine, "run", "--session", "build/1", command)


def sandbox_records(machine):
    stored.install_box(machine)
    hermes(machine, "config", "set", "terminal.backend", "box")
    hermes(machine, "run", "true")
    crash = (
        "import os, hermes_core; overlay = {'terminal.container_persistent': False}; "
        "hermes_core.open_session(session_id='crashed', overlay=overlay).run('true'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", crash], env={**os.environ, "PYTHONPATH": machine.site}, check=True)
    return {"listed": json.loads(hermes(machine, "sandboxes", "list", "--json"))}


def audit_log(machine):
    write(machine.home / "config.yaml", "audit: {enabled: true}\napprovals: {deny: ['echo forbidden']}\n")
    runs = [["exit 3"], ["echo forbidden"], ["--timeout", "0.2", "sleep 60"]]
    for arguments in runs:
        machine.hermes("run", "--session", "audited", *arguments)
    return {"runs": runs}


def kept_container(machine):
    with Docker() as docker, patch.dict(os.environ, docker.environ):
        write(machine.home / "config.yaml", yaml.safe_dump({"terminal": docker.settings}))
        hermes(machine, "run", "true")
        [found] = json.loads(docker("inspect", docker("ps", "--all", "--quiet")))
    config = {key: found["Config"][key] for key in ("Image", "Entrypoint", "Cmd", "Labels")}
    return {"container": {"Name": found["Name"].removeprefix("/"), **config}}


def modal_snapshots(machine):
    """In a network namespace that has only loopback, like every use of a vendor's SDK in these tests."""
    code = f"from {__spec__.name} import use_modal; use_modal({str(machine.root)!r})"
    subprocess.run([*namespace.ENTER, sys.executable, "-c", code], cwd=REPO, check=True)
    (machine.home / ".env").unlink()
    (machine.home / "config.yaml").unlink()


def use_modal(root):
    assert namespace.only_loopback()
    service = ModalStandIn(Path(root, "modal"))
    try:
        Cloud(VENDORS["modal"], service).configure(Path(os.environ["HERMES_HOME"]))
        environ = {**os.environ, "MODAL_SERVER_URL": service.url}
        for _ in range(2):
            subprocess.run([sys.executable, "-m", "hermes_core", "run", "true"], env=environ, check=True)
    finally:
        service.stop()


def scene(play):
    """The profile's files after `play`, and what it returned, with placeholders for this machine's names."""
    with new_machine() as machine:
        facts = play(machine) or {}
        paths = [
            machine.home / "config.yaml",
            *machine.home.glob("logs/*"),
            *machine.home.glob("terminal/**/*"),
        ]
        files = {str(p.relative_to(machine.home)): p.read_text() for p in sorted(paths) if p.is_file()}
        installation = json.loads(files.get(stored.INSTALLATION, "{}")).get("id")
        text = json.dumps({"files": files, **facts})
        for placeholder, value in stored.placeholders(machine, installation).items():
            text = text.replace(value, placeholder)
    unknown = re.search(
        r"hermes-[0-9a-f]{12}|sandboxes/[0-9a-f]|TASK>-[0-9a-f]|profile\": \"[0-9a-f]{10}", text
    )
    assert not unknown, f"stored.py has no formula for {unknown[0]}"
    return json.loads(text)


def plugins(machine, target):
    made = machine.root / "made"
    for transport in stored.TRANSPORTS:
        name = f"old-{transport}"
        options = ["--transport", transport, "--output-dir", made / "projects", "--no-input"]
        hermes(machine, "plugins", "new", name, *options)
        stored.install_project(machine, made / "projects" / f"hermes-backend-{name}")
        hermes(machine, "plugins", "bundle", name, "--to", made / "bundles")
    with tarfile.open(target, "w:xz") as archive:
        for path in sorted(filter(Path.is_file, made.rglob("*"))):
            member, content = tarfile.TarInfo(str(path.relative_to(made))), path.read_bytes()
            assert not any(os.fsencode(place) in content for place in (machine.root, REPO)), path
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


class Dumper(yaml.SafeDumper):
    """Puts words on one line and signatures on a line each."""

    def represent_list(self, items):
        words = all(isinstance(item, str) and "(" not in item for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=words)

    def represent_str(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if {*text} & {*'"\n'} else None)

    def write_plain(self, text, split=True):
        super().write_plain(text, split=False)

    def ignore_aliases(self, data):
        return True


Dumper.add_representer(list, Dumper.represent_list)
Dumper.add_representer(str, Dumper.represent_str)


def save(path, data):
    header = f"# Written by tests/release/record.py from hermes-terminal {__version__}. Do not edit it.\n"
    path.write_text(header + yaml.dump(data, Dumper=Dumper, sort_keys=False, width=110, allow_unicode=True))


def main():
    target = RECORDED / __version__
    if target.exists():
        sys.exit(f"{target} exists, and a release is recorded only once.")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        with new_machine() as machine:
            save(draft / "surface.yaml", surface(machine))
        with new_machine() as machine:
            plugins(machine, draft / "plugins.tar.xz")
        plays = (named_session, sandbox_records, audit_log, kept_container, modal_snapshots)
        save(draft / "stored.yaml", {play.__name__: scene(play) for play in plays})
        target.mkdir(parents=True)
        for path in draft.iterdir():
            (target / path.name).write_bytes(path.read_bytes())


if __name__ == "__main__":
    main()
