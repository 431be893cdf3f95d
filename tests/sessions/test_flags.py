"""Each flag, flipped alone on a recording plugin, changes something that a user can see."""

import platform
import re

import pytest

from hermes_core import CommandRefused, open_session
from tests.support.machine import write
from tests.support.recording import Box

FLAGS = {
    "is_remote": True,
    "is_container": True,
    "skip_container_guards": True,
    "cache_path_base": None,
    "strip_env_keys": set(),
    "session_isolated_when_nonpersistent": False,
}
both_ways = pytest.mark.parametrize("on", [False, True])


@both_ways
def test_is_remote_keeps_the_host_out_of_the_prompt(machine, monkeypatch, on):
    box = Box(machine, **FLAGS | {"is_remote": on})
    write(machine.site / "python3", f"#!/bin/sh\n: >{machine.work}/probed; echo Python 9.9\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(machine.site))
    with open_session() as session:
        hints = session.prompt_hints()
    seen = [fact in hints for fact in (platform.release(), str(machine.user_home), "Python 9.9")]
    assert [*seen, (machine.work / "probed").exists()] == [not on] * 4
    assert "box" in hints and not box.events("create")


@both_ways
def test_is_container_brings_the_resolved_container_config(machine, on):
    box = Box(machine, "container_cpu: 2, docker_env: {A: b}, box_image: img", **FLAGS | {"is_container": on})
    with open_session() as session:
        session.run("true")
    (created,) = box.events("create")
    config = created["container_config"]
    assert len(config) == 20 * on and created["image"] == "img"
    assert not on or (config["container_cpu"], config["container_memory"], config["docker_env"]) == (
        2,
        5120,
        {"A": "b"},
    )


@pytest.mark.parametrize("cwd", ["/home/me/project", "/Users/me", "C:\\work", "{home}/project"])
def test_a_container_starts_in_its_own_directory_not_one_of_the_hosts(machine, cwd):
    box, cwd = Box(machine, **FLAGS), cwd.format(home=machine.user_home)
    with open_session(cwd=cwd) as session:
        result = session.run("pwd")
    assert result.output == f"{box.disks()[0]}\n"
    assert result.notices == [f"The sandbox has no directory {cwd}, so commands start in {box.disks()[0]}."]


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
def test_a_directory_that_looks_like_the_hosts_is_used_if_the_container_has_it(machine, bare):
    Box(machine, bare=bare, **FLAGS)
    (project := machine.user_home / "project").mkdir()
    with open_session(session_id="named") as session:
        session.run("cd /")
    for session_id in (None, "named"):
        with open_session(cwd=str(project), session_id=session_id) as session:
            assert session.exec("pwd").stdout.decode() == f"{project}\n"
            result = session.run("pwd")
        assert (result.output, result.notices) == (f"{project}\n", [])


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("cwd", ["~/w", "w"])
def test_the_home_and_relative_paths_are_the_sandboxs(machine, cwd, bare):
    box = Box(machine, bare=bare, **FLAGS)
    with open_session() as session:
        session.run("mkdir w")
    with open_session(cwd=cwd) as session:
        assert session.run("pwd").output == f"{box.disks()[0]}/w\n"
        session.write_file("~/f", b"x")
    assert (box.disks()[0] / "f").read_bytes() == b"x" and not (machine.user_home / "f").exists()


@both_ways
def test_skip_container_guards_spares_the_question(machine, on):
    box = Box(machine, **FLAGS | {"skip_container_guards": on})
    with open_session() as session:
        assert session.explain("rm -rf /").decision == ("allow" if on else "ask")
    assert not box.events("create")


def test_a_flag_of_the_wrong_type_keeps_approvals_on(machine):
    Box(machine, **FLAGS | {"skip_container_guards": "yes"})
    warnings = []
    with open_session(notify=warnings.append) as session, pytest.raises(CommandRefused):
        session.run("rm -r no-such-directory")
    assert "skip_container_guards is ignored" in warnings[0]


@both_ways
def test_cache_path_base_brings_the_cache_inside(machine, on):
    box = Box(machine, **FLAGS | {"cache_path_base": "~/.box" if on else None})
    cached = write(machine.home / "cache" / "a" / "b.txt", "one")
    with open_session() as session:
        assert session.cache_path(cached) == ("~/.box/cache/a/b.txt" if on else str(cached))
        assert session.cache_path(machine.work) == str(machine.work)
        assert session.run(f"cat {session.cache_path(cached)}").output == "one"
        cached.write_text("two!")
        assert session.read_file(session.cache_path(cached)) == b"two!"
    assert (box.disks()[0] / ".box").exists() == on


@both_ways
@pytest.mark.parametrize("backend", ["box", "local"])
def test_strip_env_keys_hides_a_variable_on_every_backend(machine, monkeypatch, on, backend):
    Box(machine, bare=True, **FLAGS | {"strip_env_keys": {"ODD"} if on else set()})
    monkeypatch.setenv("ODD", "1")
    with open_session(backend) as session:
        assert session.run("printenv ODD").output == ("" if on else "1\n")


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize("persistent", [False, True])
def test_isolation_gives_each_nonpersistent_session_its_own_sandbox(machine, on, persistent):
    flags = FLAGS | {"session_isolated_when_nonpersistent": on}
    box = Box(machine, f"container_persistent: {persistent}", **flags)
    ids = [None, None, "", "a/b", "a_b", "A/b", "../\0ü\udcff" * 99]
    for session_id in ids:
        with open_session(session_id=session_id) as session:
            session.run("true")
    task_ids = {event["task_id"] for event in box.events("create")}
    assert len(task_ids) == (len(ids) if on and not persistent else 1)
    assert all(re.fullmatch("hermes-[a-z0-9-]{,33}", task_id) for task_id in task_ids)


def test_the_identity_differs_by_installation_and_by_user(machine, monkeypatch):
    box = Box(machine, **FLAGS)
    changes = [
        lambda: None,
        (machine.home / "terminal" / "installation.json").unlink,
        lambda: monkeypatch.setattr("os.getuid", lambda: 4242),
    ]
    for change in changes:
        change()
        with open_session() as session:
            session.run("true")
    assert len({event["task_id"] for event in box.events("create")}) == 3
