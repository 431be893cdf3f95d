"""The backends as a user meets them: in separate processes, through profiles and the command line."""

import json
import os
import subprocess
from contextlib import suppress

import pytest

from hermes_core import open_session
from hermes_sdk import ConnectionLost, SandboxGone
from tests.support.engines import scenarios
from tests.support.machine import HERMES, wait_until
from tests.support.plugins import install_example


@pytest.fixture(autouse=True)
def installed(machine, monkeypatch):
    install_example(machine, "sprites")
    monkeypatch.syspath_prepend(machine.site)


def hermes(machine, *args):
    done = machine.hermes(*args)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_files_are_kept_between_processes_until_the_sandbox_is_removed(cloud, machine, provider):
    cloud.configure(machine.home)
    before = {sandbox.task_id for sandbox in provider.list_sandboxes()}
    hermes(machine, "run", "echo kept > ~/file")
    with open_session() as session:
        assert session.run("cat ~/file").output == "kept\n"
    (task_id,) = {sandbox.task_id for sandbox in provider.list_sandboxes()} - before
    hermes(machine, "sandboxes", "remove", task_id)
    assert task_id not in {sandbox.task_id for sandbox in provider.list_sandboxes()}


@pytest.mark.slow
def test_what_a_crash_leaves_is_pruned(cloud, machine, service):
    cloud.configure(machine.home, container_persistent=False)
    environ = {**os.environ, "PYTHONPATH": str(machine.site)}
    with subprocess.Popen([*HERMES, "run", "touch ~/started; sleep 100"], env=environ) as crashing:
        try:
            wait_until(lambda: any((box.root / "root/started").exists() for box in service.boxes), 60)
        finally:
            crashing.kill()
    assert service.boxes[0].running
    hermes(machine, "sandboxes", "prune")
    assert not service.boxes


def test_a_session_replaces_a_vanished_sandbox_and_says_so(cloud, machine, service):
    cloud.configure(machine.home, container_persistent=False)
    with open_session() as session:
        session.run("touch ~/file")
        service.vanish(service.boxes[0].name)
        try:
            result = session.run("ls ~/file")
        except SandboxGone:  # The command was on its way before the news came.
            result = session.run("ls ~/file")
    assert result.exit_code != 0
    assert result.notices
    assert not service.boxes


def test_doctor_names_the_missing_credential(cloud, machine, service):
    cloud.configure(machine.home)
    (machine.home / ".env").unlink()
    done = machine.hermes("doctor")
    assert done.returncode != 0
    assert cloud.vendor.token_variable in done.stdout
    assert not service.requests


def test_listing_backends_imports_no_vendor_sdk(cloud, machine):
    cloud.configure(machine.home)
    done = machine.hermes("backends", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert {row["name"]: row["status"] for row in json.loads(done.stdout)}[cloud.vendor.backend] == "ready"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hermes_core" in imported
    assert not imported & {"modal", "daytona", "vercel.sandbox", "sprites"}


@pytest.mark.slow
def test_nothing_waits_for_the_foreground_command(cloud, machine):
    cloud.configure(machine.home, container_persistent=False)
    with open_session() as session:
        scenarios.nothing_waits_for_the_foreground(session)


def test_only_a_setting_that_it_uses_replaces_the_sandbox(cloud, machine):
    terminal = {}

    def configure(**changes):
        terminal.update(changes)
        cloud.configure(machine.home, **terminal)

    configure(container_persistent=False)
    with open_session() as session:
        scenarios.only_a_used_setting_replaces_the_sandbox(session, configure, container_memory=2048)


def answers(call, command):
    """A call that was on its way before the news of a loss came is rightly not repeated."""
    with suppress(ConnectionLost):
        call("true")
    return call(command)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["run", "exec"])
def test_both_streams_come_back_after_their_connections_drop(cloud, machine, service, first):
    cloud.configure(machine.home, container_persistent=False)
    with open_session() as session:
        session.run("export KEPT=yes")
        session.exec("echo kept > ~/file")
        service.drop_connections()
        assert answers(getattr(session, first), 'test "$KEPT" = yes').exit_code == 0
        assert answers(session.exec, "cat ~/file; echo $KEPT").stdout == b"kept\nyes\n"
        assert answers(session.run, "cat ~/file; echo $KEPT").output == "kept\nyes\n"
    assert not service.boxes


class TestStoppedByTheVendor:
    BACKENDS = ("daytona", "vercel_sandbox")

    def test_a_process_resumes_the_sandbox_for_the_shell_too(self, cloud, machine, service):
        cloud.configure(machine.home)
        with open_session() as session:
            session.run("export KEPT=yes")
            session.exec("true")
            service.advance(601)
            assert not any(box.running for box in service.boxes)
            assert answers(session.exec, "echo $KEPT > ~/file").exit_code == 0
            assert answers(session.run, "cat ~/file").output == "yes\n"
            assert sum(box.running for box in service.boxes) == 1


class TestImages:
    BACKENDS = ("modal", "daytona", "vercel_sandbox")

    def test_a_fresh_session_gets_its_image_and_leaves_nothing(self, cloud, machine, service):
        cloud.configure(machine.home)
        with open_session(fresh=True, image="example/chosen:1") as session:
            session.run("true")
            [box] = service.boxes
            if cloud.vendor.backend == "modal":
                asked = service.recipes[box.spec.image_id]
            else:
                asked = getattr(service, "images", {}).get(box.spec["image"], box.spec["image"])
            assert "example/chosen:1" in str(asked)
        assert not service.boxes
