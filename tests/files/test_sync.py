import errno
import os
import shutil

import pytest

from hermes_sdk import FileError
from hermes_sdk.sync import DirectorySync, inotify
from tests.support.machine import write
from tests.support.trees import contents, mode_of, varied_tree

only_live = pytest.mark.parametrize("kind", ["live"])


@pytest.fixture
def cache(machine):
    return machine.home / "cache"


@pytest.fixture
def copy(sandbox):
    return sandbox.home / "base" / "cache"


@pytest.fixture
def sync(environment, cache):
    return DirectorySync(environment, cache, "~/base/cache").sync


@pytest.fixture(params=["inotify", "scanning"])
def either_watcher(request, monkeypatch):
    def spent(self, directory):
        raise OSError(errno.ENOSPC, "no watches left")

    if request.param == "scanning":
        monkeypatch.setattr(inotify.Inotify, "watch", spent)


def test_files_arrive_but_links_and_pipes_do_not(sync, cache, copy, sandbox):
    varied_tree(cache)
    expected = contents(cache)
    del expected["sub/link"]
    os.mkfifo(cache / "pipe")
    sandbox.home.chmod(0o700)
    sync()
    assert contents(copy) == expected
    assert (mode_of(sandbox.home), sandbox.leftovers()) == (0o700, [])


def test_a_directory_that_the_sandbox_lost_comes_back_closed_to_others(sync, cache, copy):
    write(cache / "a/f", "1")
    sync()
    shutil.rmtree(copy / "a")
    write(cache / "a/f", "22").chmod(0o666)
    sync()
    assert (mode_of(copy / "a") & 0o002, mode_of(copy / "a/f")) == (0, 0o666)


@only_live
def test_every_change_is_seen_by_the_next_call(either_watcher, sync, cache, copy, calls):
    sync()
    assert calls == []
    steps = [
        lambda: write(cache / "a/b/f", "1"),
        lambda: write(cache / "a/b/f", "2"),
        lambda: (cache / "a").rename(cache / "z"),
        lambda: write(cache / "z/b/f", "3"),
        lambda: ((cache / "z/b/f").unlink(), write(cache / "z/b/f/g", "4")),
        lambda: (shutil.rmtree(cache / "z"), write(cache / "z", "5")),
        lambda: (shutil.rmtree(cache), write(cache / "new", "6")),
        lambda: write(cache / "new", "7"),
        lambda: (cache / "new").unlink(),
    ]
    for step in steps:
        step()
        sync()
        assert contents(copy) == contents(cache)


@pytest.mark.slow
@only_live
def test_thousands_of_files_go_in_one_batch_and_then_cost_nothing(sync, cache, copy, calls, monkeypatch):
    for number in range(2000):
        write(cache / str(number % 10) / str(number), "x")
    sync()
    assert contents(copy) == contents(cache)
    assert len(calls) == 2
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        sync()
    assert len(calls) == 2


@only_live
def test_only_what_differs_is_sent_even_by_a_new_process(sync, environment, cache, copy):
    write(cache / "same", "1")
    write(cache / "other", "1")
    sync()
    before = (copy / "same").stat().st_ctime_ns
    write(cache / "other", "2")
    write(copy / "own", "made in the sandbox")
    DirectorySync(environment, cache, "~/base/cache").sync()
    assert (copy / "same").stat().st_ctime_ns == before
    assert ((copy / "other").read_text(), (copy / "own").exists()) == ("2", True)


@only_live
def test_a_sandbox_that_mounts_the_directory_is_sent_nothing(environment, cache, calls):
    before = write(cache / "d" / "f", "1").stat().st_ctime_ns
    sync = DirectorySync(environment, cache, str(cache)).sync
    sync()
    sync()
    assert ((cache / "d" / "f").stat().st_ctime_ns, len(calls)) == (before, 1)


@only_live
def test_a_failed_sync_is_reported_and_tried_again(sync, cache, copy):
    write(cache / "f", "1")
    write(copy, "in the way")
    with pytest.raises(FileError, match="not a directory"):
        sync()
    copy.unlink()
    sync()
    assert (copy / "f").read_text() == "1"


@only_live
def test_sessions_that_share_a_watcher_each_get_the_changes(sync, environment, cache, copy, sandbox):
    second = DirectorySync(environment, cache, "~/second").sync
    for text in "12":
        write(cache / "f", text)
        sync()
        second()
        assert (copy / "f").read_text() == (sandbox.home / "second" / "f").read_text() == text
