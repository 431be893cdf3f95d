"""The one write-then-rename, which every stored file goes through."""

import pytest

from hermes_sdk._atomic import new_file


def test_the_old_file_stays_until_the_new_one_is_whole_and_that_one_is_private(tmp_path):
    path = tmp_path / ("n" * 255)
    path.write_bytes(b"old")
    with new_file(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_file(tmp_path / "file") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("overwrite", "kept"), [(True, b"slow"), (False, b"fast")])
def test_of_two_writers_at_once_one_wins_whole(tmp_path, overwrite, kept):
    path = tmp_path / "file"
    with new_file(path, overwrite=overwrite) as slow:
        slow.write(b"slow")
        with new_file(path, overwrite=overwrite) as fast:
            fast.write(b"fast")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (kept, [path])
