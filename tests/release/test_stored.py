"""What a release left in a profile still opens. Modal's snapshots are in tests/cloud, with its stand-in."""

import json
from datetime import datetime

import pytest

from hermes_core import open_session
from tests.release.stored import INSTALLATION, hermes, install_box, restore


def test_a_named_session_has_its_directory_and_exports(release, machine, monkeypatch):
    restore(release, "named_session", machine)
    (machine.work / "a project").mkdir()
    monkeypatch.setenv("UNWANTED", "inherited")
    show = 'echo "$PWD|$CC|$NOTE|${UNWANTED-unset}"'
    expected = f"{machine.work}/a project|clang|two\nlines, é|unset\n"

    with open_session(session_id="build/1") as session:
        assert session.run(show).output == expected
        session.run("export ADDED=later")
    assert hermes(machine, "run", "--session", "build/1", f"{show}; echo $ADDED") == f"{expected}later\n"


@pytest.fixture
def rows(release, machine):
    """What the release's own `sandboxes list` said of the records that it left, by status."""
    install_box(machine)
    return {row["status"]: row for row in restore(release, "sandbox_records", machine)["listed"]}


def listed(machine, like):
    rows = json.loads(hermes(machine, "sandboxes", "list", "--json"))
    return {row["status"]: {key: row[key] for key in like["kept"]} for row in rows}


def test_recorded_sandboxes_are_listed_pruned_and_removed(machine, rows):
    assert listed(machine, rows) == rows
    assert rows["abandoned"]["task_id"] in hermes(machine, "sandboxes", "prune")
    assert listed(machine, rows) == {"kept": rows["kept"]}
    hermes(machine, "sandboxes", "remove", rows["kept"]["task_id"])
    assert listed(machine, rows) == {}


def test_the_installation_id_gives_sandboxes_the_same_names(machine, rows):
    before = json.loads((machine.home / INSTALLATION).read_text())["id"]
    assert hermes(machine, "run", "echo $TASK").strip() == rows["kept"]["task_id"]
    own = ["--set", "terminal.container_persistent=false", "run", "--session", "crashed"]
    assert hermes(machine, *own, "echo $TASK").strip() == rows["abandoned"]["task_id"]
    assert json.loads((machine.home / INSTALLATION).read_text())["id"] == before


def test_the_audit_log_keeps_its_old_lines_and_its_fields(release, machine):
    scene = restore(release, "audit_log", machine)
    old = scene["files"]["logs/audit.jsonl"]

    for arguments in scene["runs"]:
        machine.hermes("run", "--session", "audited", *arguments)

    log = (machine.home / "logs/audit.jsonl").read_text()
    assert log.startswith(old)
    for was, now in zip(old.splitlines(), log.removeprefix(old).splitlines(), strict=True):
        was, now = json.loads(was), json.loads(now)
        assert datetime.fromisoformat(now["time"]).utcoffset() is not None
        assert isinstance(now["duration"], float)
        del was["time"], was["duration"]
        assert {key: now.get(key, "missing") for key in was} == was
