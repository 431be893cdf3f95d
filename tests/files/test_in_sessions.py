import os
import pty
import subprocess
from contextlib import suppress

import pytest

from hermes_core import open_session
from tests.support.machine import HERMES, wait_until, write
from tests.support.plugins import install_plugin, provider_source
from tests.support.processes import alive
from tests.support.trees import contents, varied_tree


def test_a_session_moves_files_and_kills_its_jobs_when_it_closes(machine):
    with open_session() as session:
        session.write_file("a.bin", b"\0\xff")
        assert session.read_file("a.bin") == b"\0\xff"
        job = session.jobs.start("sh -c 'sleep 300 & echo $!; wait'")
        wait_until(lambda: session.jobs.read(job.id).text)
        pid = int(session.jobs.read(job.id).text)
    wait_until(lambda: not alive(pid))


def test_a_command_sees_a_cache_file_written_just_before_it(machine, monkeypatch):
    base = str(machine.root / "base")
    install_plugin(machine, "cached", provider_source("cached", cache_path_base=base))
    monkeypatch.syspath_prepend(machine.site)
    with open_session("cached") as session:
        for text in "12":
            path = session.cache_path(write(machine.home / "cache" / "pages" / "p", text))
            assert path.startswith(base)
            assert session.run(f"cat {path}").output == text


def test_cp_copies_as_cp_does(machine):
    tree, box = varied_tree(machine.work / "tree"), machine.root / "box"
    box.mkdir()
    for source, destination, copy in [
        ("tree", f":{box}/new", box / "new"),
        ("tree", f":{box}", box / "tree"),
        (f":{box}/new", ".", machine.work / "new"),
        (f":{box}/new/.", "new", machine.work / "new"),
    ]:
        done = machine.hermes("cp", source, destination)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        assert contents(copy) == contents(tree)


def test_cp_says_what_it_left_out(machine):
    (machine.work / "d").mkdir()
    (machine.work / "d" / "escape").symlink_to("/etc")
    assert "left out 'escape'" in machine.hermes("cp", ":d", "out").stderr


@pytest.mark.parametrize(
    ("args", "message"), [(("a", "b"), "colon"), ((":a", ":b"), "colon"), ((":none", "b"), "no such file")]
)
def test_cp_fails_with_a_message(machine, args, message):
    done = machine.hermes("cp", *args)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_cp_shows_a_bar_on_a_terminal(machine):
    (machine.work / "big").write_bytes(bytes(10_000_000))
    screen, terminal = pty.openpty()
    environ = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([*HERMES, "cp", "big", ":copy"], stderr=terminal, env=environ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux reports the end of a terminal
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert process.returncode == 0
    assert b"100%" in shown
    assert b"10.0/10.0 MB" in shown
