"""Snapshots and forks, on acmebox."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core import (
    BackendError,
    Cancelled,
    ConfigError,
    FileError,
    InputError,
    Unsupported,
    build_image,
    list_snapshots,
    open_async_session,
    open_session,
    prune_sandboxes,
    remove_snapshot,
)
from hermes_core.config import PinnedError
from hermes_sdk.host import remove_tree
from tests.support.forks import eight_forks_diverge
from tests.support.machine import HERMES, REPO, wait_until, write
from tests.support.plugins import install_example
from tests.support.processes import require_bwrap


@pytest.fixture(autouse=True)
def stored(machine, monkeypatch):
    """Lists what acmebox and the core keep of sandboxes and snapshots."""
    require_bwrap()
    install_example(machine, "acmebox")
    monkeypatch.syspath_prepend(machine.site)
    write(machine.home / "config.yaml", "terminal: {backend: acmebox}")
    places = "backends/acmebox/*", "snapshots/*"
    return lambda: [path for place in places for path in (machine.home / "terminal").glob(place)]


@pytest.fixture
def saved():
    with open_session(fresh=True) as session:
        session.run("mkdir work; cd work; echo ready >file; export STAGE=ready")
        return session.snapshot()


@pytest.fixture
def provider():
    with open_session():
        return sys.modules["hermes_backend_acmebox"].AcmeboxProvider


def crash_after(code):
    script = f"import os, hermes_core as h\ns = h.open_session(fresh=True)\n{code}\nos.kill(os.getpid(), 9)"
    assert (
        subprocess.run(
            [sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path!r}\n{script}"]
        ).returncode
        == -9
    )


@pytest.mark.slow
def test_eight_forks_diverge_and_leave_nothing(stored):
    with open_session(fresh=True) as session:
        eight_forks_diverge(session)
    assert not stored()


def test_a_snapshot_opens_in_a_later_process_whatever_backend_is_configured(machine, saved, stored):
    write(machine.home / "config.yaml", "terminal: {backend: local}")
    again = machine.hermes("snapshots", "create", "--snapshot", saved.id, "echo $STAGE $PWD $(cat file)")
    assert "ready /home/acme/work ready\n" in again.stderr and "leaves out /tmp" in again.stderr
    assert [each.id for each in list_snapshots()] == [saved.id, again.stdout.strip()]
    assert list_snapshots()[0] == saved and (saved.backend, saved.cwd) == ("acmebox", "/home/acme/work")
    assert saved.id in machine.hermes("snapshots", "list").stdout
    assert machine.hermes("snapshots", "remove", saved.id, again.stdout.strip()).returncode == 0
    assert not stored() and json.loads(machine.hermes("snapshots", "list", "--json").stdout) == []


def test_a_session_from_a_snapshot_stays_on_its_backend_at_a_reload(machine, saved):
    with open_session(snapshot=saved.id, cwd="~") as session:
        write(machine.home / "config.yaml", "terminal: {backend: local, timeout: 7}")
        session.reload()
        assert session.fresh and session.scope.get("terminal.timeout") == 7
        assert session.run("cat work/file").output == "ready\n"


@pytest.mark.parametrize(("words", "said"), [(["exit 3"], "ended with 3"), ([], "nothing to save")])
def test_no_snapshot_is_taken_without_a_set_up_that_succeeded(machine, stored, words, said):
    done = machine.hermes("snapshots", "create", "--fresh", *words)
    assert done.returncode and not done.stdout and said in done.stderr and not stored()


def test_no_credential_is_in_a_snapshot_and_all_that_is_left_out_is_said(machine, monkeypatch):
    monkeypatch.setenv("HANDED", "handed-over-value")
    settings = {"terminal.env_passthrough": ["HANDED"]}
    with open_session(fresh=True, settings=settings) as session:
        session.run('export COPY="x $HANDED" API_TOKEN=$(echo typed)-4f9a8b7c6d PLAIN=kept; touch /tmp/f')
        session.jobs.start("sleep 60")
        saved = session.snapshot()
        with session.fork() as fork:
            assert fork.run("echo $HANDED").output == "handed-over-value\n", "a fork has the same settings"
    assert [text.partition(" (")[0] for text in saved.left_out] == [
        *("/tmp", "/var/tmp", "running processes", "the variable API_TOKEN", "the variable COPY")
    ]
    files = b"".join(path.read_bytes() for path in machine.home.rglob("*") if path.is_file())
    assert b"kept" in files and b"handed-over" not in files and b"4f9a8b7c6d" not in files
    with open_session(snapshot=saved.id) as session:
        result = session.run('echo "$HANDED$COPY$API_TOKEN$PLAIN"')
        assert result.output == "kept\n" and ", ".join(saved.left_out) in result.notices[0]


def test_files_that_nobody_may_read_and_links_to_the_host_are_copied_as_they_are(machine):
    private = write(machine.user_home / "private", "of the host")
    with open_session(fresh=True) as session:
        session.run(f"mkdir d; echo x >d/f; chmod 0 d/f d; ln -s {private} link; mkfifo pipe")
        with session.fork() as fork:
            seen = fork.run("stat -c %a d; chmod 700 d; stat -c %a d/f; test -p pipe && ! cat link 2>&-")
    assert (seen.output, seen.exit_code) == ("0\n0\n", 0)


def test_a_fork_outlives_its_parent_and_its_parents_snapshot(saved, stored):
    with open_session(snapshot=saved.id) as session:
        with pytest.raises(BackendError, match="in use"):
            remove_snapshot(saved.id)
        fork = session.fork()
    remove_snapshot(saved.id)
    assert list_snapshots() == [] and prune_sandboxes() == []
    with fork:
        assert fork.run("cat file").output == "ready\n"
    assert not stored()


@pytest.mark.parametrize(
    "pin",
    [
        "{backend: local}",
        "{allowed_backends: [local]}",
        "{acmebox_image: approved}",
        "{container_persistent: true}",
    ],
)
def test_a_snapshot_is_no_way_round_a_pin(machine, saved, pin):
    with open_session(snapshot=saved.id) as early:
        write(machine.managed / "config.yaml", f"terminal: {pin}")
        with pytest.raises(PinnedError):
            open_session(snapshot=saved.id)
        with pytest.raises(PinnedError):
            early.reload()
        assert early.closed
    remove_snapshot(saved.id)


def test_a_pinned_variable_beats_a_saved_export(machine, saved):
    write(machine.managed / ".env", "STAGE=pinned")
    write(machine.home / "config.yaml", "terminal: {backend: acmebox, env_passthrough: [STAGE]}")
    with open_session(snapshot=saved.id) as session:
        assert session.run("echo $STAGE").output == "pinned\n"


def test_a_snapshot_takes_no_other_backend_or_image(saved):
    with pytest.raises(ConfigError, match="contradict"):
        open_session("local", snapshot=saved.id)
    with pytest.raises(InputError, match="its own image"):
        open_session(snapshot=saved.id, image="debian")


@pytest.mark.parametrize("id", ["snap-000000000000", "../sandboxes", "", 7])
def test_an_unknown_snapshot_is_an_error(stored, id):
    for call in (lambda: open_session(snapshot=id), lambda: remove_snapshot(id)):
        with pytest.raises(InputError, match="has no snapshot"):
            call()
    assert not stored()


@pytest.mark.parametrize(("change", "said"), [({"version": 2}, "format version 1"), ({"cwd": 1}, "damaged")])
def test_a_record_of_another_format_is_refused(machine, saved, change, said):
    path = machine.home / "terminal" / "snapshots" / saved.id / "record.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(FileError, match=said):
        open_session(snapshot=saved.id)


def test_a_snapshot_whose_files_are_gone_gives_no_empty_sandbox(saved, stored):
    remove_tree(next(path for path in stored() if path.name.startswith("snapshot-")))
    with open_session(snapshot=saved.id) as session, pytest.raises(BackendError, match="are gone"):
        session.run("true")
    remove_snapshot(saved.id)
    assert not stored()


@pytest.mark.parametrize("backend", ["local", "ssh"])
def test_other_backends_refuse(machine, stored, backend):
    with open_session(backend, overlay={"terminal.ssh_host": "box.invalid"}) as session:
        for call in (session.snapshot, session.fork):
            with pytest.raises(Unsupported, match=f"The {backend} backend has no snapshots"):
                call()
    done = machine.hermes("snapshots", "create", "--backend", backend, "touch ran")
    assert "has no snapshots" in done.stderr and not (machine.work / "ran").exists() and not stored()


@pytest.mark.parametrize("backend", ["local", "acmebox", "singularity"])
def test_only_docker_builds_images(machine, backend):
    write(machine.work / "Dockerfile", "FROM scratch")
    with pytest.raises(Unsupported, match="cannot build an image"):
        build_image(".", backend=backend)


def test_a_cancel_does_not_wait_for_the_backend_and_nothing_is_kept(provider, monkeypatch, stored):
    began, go_on, real = threading.Event(), threading.Event(), provider.create_snapshot

    def slow(*arguments):
        info = real(*arguments)
        began.set()
        go_on.wait(60)
        return info

    monkeypatch.setattr(provider, "create_snapshot", slow)
    with open_session(fresh=True) as session, ThreadPoolExecutor() as pool:
        saving = pool.submit(session.snapshot)
        assert began.wait(60) and session.busy
        session.cancel()
        with pytest.raises(Cancelled):
            saving.result()
        assert prune_sandboxes() == [] and list_snapshots() == []
        go_on.set()
        assert session.run("true").exit_code == 0
    wait_until(lambda: not stored())


@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda *_: "an id"])
def test_a_backend_that_fails_to_save_leaves_nothing(provider, monkeypatch, stored, fault):
    monkeypatch.setattr(provider, "create_snapshot", fault)
    with open_session(fresh=True) as session, pytest.raises(BackendError, match="The acmebox backend"):
        session.fork()
    assert not stored()


def test_a_backends_methods_may_be_async(provider, monkeypatch, stored):
    for name in ("create_snapshot", "create_from_snapshot", "remove_snapshot"):

        async def method(*arguments, real=getattr(provider, name), **keywords):  # noqa: B008
            return await asyncio.to_thread(real, *arguments, **keywords)

        monkeypatch.setattr(provider, name, method)
    with open_session(fresh=True) as session:
        session.run("touch made")
        with session.fork() as fork:
            assert fork.run("ls").output == "made\n"
    assert not stored()


HALF_SAVED = """
import hermes_backend_acmebox as acme
real = acme.AcmeboxProvider.create_snapshot
acme.AcmeboxProvider.create_snapshot = lambda *arguments: (real(*arguments), os.kill(os.getpid(), 9))
s.snapshot()
"""


@pytest.mark.slow
@pytest.mark.parametrize("code", ["f = s.fork(); f.run(':')", HALF_SAVED], ids=["fork", "half saved"])
def test_prune_removes_what_a_crash_left_but_no_snapshot_that_is_kept(machine, saved, stored, code):
    before = stored()
    crash_after(code)
    assert list_snapshots() == [saved]
    assert "leftover snapshot" in machine.hermes("sandboxes", "prune").stdout
    assert stored() == before


def test_the_audit_log_has_each_snapshot_and_fork(machine):
    log = machine.root / "audit.jsonl"
    with open_session(fresh=True, settings={"audit": {"enabled": True, "path": str(log)}}) as session:
        saved = session.snapshot()
        session.fork().close()
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [line["operation"] for line in lines] == ["snapshot", "fork"]
    assert lines[0]["command"] == f"snapshot {saved.id}"


def test_an_async_session_saves_after_the_commands_before_it(stored):
    async def work():
        async with open_async_session(fresh=True) as session:
            _, saved = await asyncio.gather(session.run("sleep 0.2; touch made"), session.snapshot())
            async with session.fork() as fork, open_async_session(snapshot=saved.id) as other:
                return [(await each.run("ls")).output for each in (fork, other)]

    assert asyncio.run(work()) == ["made\n"] * 2 and len(stored()) == 2


@pytest.mark.slow
def test_the_examples_of_the_page_run(machine, stored, capsys):
    page = (REPO / "docs" / "snapshots.md").read_text()
    python, shell = (page.split(f"```{language}\n")[1].split("```")[0] for language in ("python", "sh"))
    exec(python, {})
    assert capsys.readouterr().out.split() == ["one", "ready"]
    script = f'hermes() {{ {shlex.join(HERMES)} "$@"; }}\n{shell}'
    environ = {**os.environ, "PYTHONPATH": str(machine.site)}
    done = subprocess.run(["sh", "-ec", script], env=environ, capture_output=True, text=True)
    assert done.stdout.startswith("one\n") and "Removed" in done.stdout, done.stderr
    assert not stored()


def test_a_lost_sandbox_is_not_saved_as_an_empty_one(machine, stored):
    with open_session() as session:
        session.run("touch work")
        remove_tree(stored()[0])
        with pytest.raises(BackendError):
            session.snapshot()
    assert list_snapshots() == []
