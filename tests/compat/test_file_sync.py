import io
import logging
import tarfile
from logging.handlers import BufferingHandler
from pathlib import Path

import pytest

from hermes_core.compat.context import PluginContext
from hermes_core.compat.modules.tools.environments.file_sync import FileSyncManager, iter_sync_files
from hermes_core.config import Launch, resolve
from hermes_sdk.manifest import Manifest
from tests.support.machine import write

SKILL = "/root/.hermes/skills/a/f"


class Sandbox:
    """A stand-in: its files are a dict."""

    def __init__(self):
        self.files = {}
        self.after_upload = lambda: None
        self.manager = FileSyncManager(
            iter_sync_files, self.upload, self.delete, bulk_download_fn=self.download
        )

    def upload(self, host, remote):
        self.files[remote] = Path(host).read_bytes()
        self.after_upload()

    def delete(self, remotes):
        for remote in remotes:
            del self.files[remote]

    def download(self, path):
        with tarfile.open(path, "w") as archive:
            for remote, data in self.files.items():
                member = tarfile.TarInfo(remote.lstrip("/"))
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))


@pytest.fixture
def skill(machine):
    return write(machine.home / "skills" / "a" / "f", "A")


@pytest.fixture
def sandbox(machine, skill):
    write(machine.home / "config.yaml", "terminal: {credential_files: [key.json, .env, ../outside]}")
    with PluginContext("box", Manifest(name="box"), "", resolve(Launch.capture()), None).loading():
        yield Sandbox()


def test_a_host_edit_during_the_upload_survives_sync_back(sandbox, skill):
    sandbox.after_upload = lambda: skill.write_text("B, edited")
    sandbox.manager.sync()
    sandbox.manager.sync_back()
    assert skill.read_text() == "B, edited"
    sandbox.manager.sync(force=True)
    assert sandbox.files[SKILL] == b"B, edited"


def test_a_failed_upload_is_tried_again_and_removals_follow(sandbox, skill):
    sandbox.after_upload = lambda: sandbox.files.clear() or 1 / 0
    sandbox.manager.sync()
    sandbox.after_upload = lambda: None
    sandbox.manager.sync()
    assert sandbox.files == {SKILL: b"A"}
    skill.unlink()
    sandbox.manager.sync()
    assert sandbox.files, "the interval has not passed"
    sandbox.manager.sync(force=True)
    assert sandbox.files == {}


def test_the_sandboxs_changes_come_back_unless_the_host_changed_too(sandbox, skill):
    both = write(skill.with_name("both"), "A")
    sandbox.manager.sync()
    both.write_text("host")
    sandbox.files |= {
        SKILL: b"theirs",
        "/root/.hermes/skills/a/both": b"x",
        "/root/.hermes/skills/b/new": b"new",
    }
    sandbox.manager.sync_back()
    assert [path.read_text() for path in (skill, both, skill.parent.parent / "b/new")] == [
        "theirs",
        "host",
        "new",
    ]


def test_settings_and_credentials_never_come_back_or_leave_unasked(machine, sandbox, skill):
    for name in ("key.json", ".env", "../outside"):
        write(machine.home / name, "")
    skill.with_name("link").symlink_to(machine.home / ".env")
    sandbox.manager.sync()
    assert sorted(sandbox.files) == ["/root/.hermes/key.json", SKILL]

    before = {path: path.read_bytes() for path in machine.root.rglob("*") if path.is_file()}
    names = ["key.json", "config.yaml", "plugins/x/__init__.py", "skills/a/../../new", "skills/a/link"]
    sandbox.files |= {f"/root/.hermes/{name}": b"changed" for name in names}
    sandbox.manager.sync_back()
    assert {path: path.read_bytes() for path in machine.root.rglob("*") if path.is_file()} == before


def test_a_plugin_that_listens_to_the_agents_logger_hears_of_a_failed_transfer(sandbox, monkeypatch):
    heard = BufferingHandler(10)
    monkeypatch.setattr(logging.getLogger("tools.environments.file_sync"), "handlers", [heard])
    sandbox.manager.sync()
    assert heard.buffer == []
    sandbox.files = None
    sandbox.manager.sync_back()
    assert [record.levelname for record in heard.buffer] == ["ERROR"]
