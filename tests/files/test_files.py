import io
import os
import random
import socket
import subprocess
import tarfile
import tracemalloc
from dataclasses import replace

import pytest

from hermes_sdk import FileError, InputError
from hermes_sdk.adapter import adapt
from hermes_sdk.environment import runtime_of
from hermes_sdk.files import Files
from hermes_sdk.files.checksum import Checksum
from hermes_sdk.files.unpack import unpack
from tests.support.trees import ODD_NAMES, contents, mode_of, varied_tree

only_live = pytest.mark.parametrize("kind", ["live"])


@pytest.fixture(params=["live", "dash", "busybox", "bare", "native"])
def kind(request):
    return request.param


@pytest.mark.parametrize("size", [0, 1, 255, 256, 70_000])
def test_the_checksum_is_that_of_the_real_programs(size):
    data, checksum = random.Random(size).randbytes(size), Checksum()
    checksum.update(data[:100])
    checksum.update(data[100:])
    for program in ("cksum", "md5sum"):
        assert checksum.matches(subprocess.check_output([program], input=data))
        assert not checksum.matches(subprocess.check_output([program], input=data + b"x"))


def test_any_bytes_survive(files, sandbox):
    for data in (b"", b"\n\n", bytes(range(256)) * 700, b" \r\n</hermes>\n"):
        files.write("new/dir/f", data)
        assert (sandbox.work / "new/dir/f").read_bytes() == data
        assert files.read("new/dir/f") == data
    assert sandbox.leftovers() == []


def test_any_name_works(files, sandbox):
    for name in ODD_NAMES:
        files.write(name, name)
        assert files.read(name) == os.fsencode(name)
    assert sorted(os.listdir(sandbox.work)) == sorted(ODD_NAMES)


def test_paths_resolve_in_the_sandbox(files, environment, sandbox, machine):
    files.write("~/f", "home")
    environment.execute("mkdir d && cd d")
    files.write("g", "here")
    assert (sandbox.home / "f").read_text() == "home"
    assert (sandbox.work / "d" / "g").read_text() == "here"
    assert os.listdir(machine.user_home) == [".hermes"]
    assert os.listdir(machine.work) == []


def test_the_state_of_the_shell_and_file_calls_leave_each_other_alone(files, environment):
    environment.execute(
        "cat() { echo no; }; alias mv=false; export path=mine PATH=/nowhere; set -Cx; (exit 7)"
    )
    files.write("f", "data")
    assert files.read("f") == b"data"
    assert "7 mine" in environment.execute('echo "$? $path"')["output"]


def test_a_write_keeps_the_mode_and_goes_through_links(files, sandbox):
    real = sandbox.work / "real\n"
    real.write_text("old")
    real.chmod(0o2751)
    (sandbox.work / "a -> b").symlink_to(real.name)
    with real.open() as reader:
        files.write("a -> b", "new")
        assert reader.read() == "old"  # replaced, not rewritten
    assert (real.read_text(), mode_of(real)) == ("new", 0o2751)
    assert (sandbox.work / "a -> b").is_symlink()


@pytest.mark.slow
def test_failures_name_their_cause(files, sandbox):
    (sandbox.work / "d").mkdir()
    (sandbox.work / "f").touch()
    (sandbox.work / "loop").symlink_to("loop")
    os.mkfifo(sandbox.work / "pipe")
    for path, cause in [("none", "no such file"), ("d", "a directory"), ("pipe", "not a regular file")]:
        with pytest.raises(FileError, match=f"Cannot read {path}: .*{cause}"):
            files.read(path)
    for path, cause in [
        ("d", "a directory"),
        ("n/", "a directory"),
        ("pipe", "regular"),
        ("f/x", ""),
        ("loop", "link"),
    ]:
        with pytest.raises(FileError, match=f"Cannot write {path}: .*{cause}"):
            files.write(path, "x")
    assert sandbox.leftovers() == []


@only_live
def test_wrong_arguments_are_refused(files, machine):
    for path, data in [("", b""), ("a\0b", b""), ("f", None), ("f", io.StringIO("x")), ("f", "\ud800")]:
        with pytest.raises(InputError):
            files.write(path, data)
    with pytest.raises(FileError, match="No such file"):
        files.upload(machine.work / "none", "f")
    with pytest.raises(FileError, match="no such file"):
        files.download("none", machine.work / "new" / "f")
    assert os.listdir(machine.work) == []


@only_live
def test_an_interrupted_write_leaves_the_old_file(files, sandbox):
    class Breaks(io.BytesIO):
        def read(self, size):
            return super().read(size) or 1 / 0

    (sandbox.work / "f").write_text("old")
    with pytest.raises(ZeroDivisionError):
        files.write("f", Breaks(bytes(9_000_000)))
    assert os.listdir(sandbox.work) == ["f"]
    assert (sandbox.work / "f").read_text() == "old"


@only_live
@pytest.mark.parametrize("arrives", [None, b"nex"])
def test_damaged_data_never_replaces_a_file(files, environment, sandbox, monkeypatch, arrives):
    runtime = runtime_of(environment)
    start = runtime.exec
    monkeypatch.setattr(runtime, "exec", lambda request: start(replace(request, stdin=arrives)))
    (sandbox.work / "f").write_text("old")
    with pytest.raises(FileError, match="damaged"):
        files.write("f", "new")
    assert contents(sandbox.work) == {"f": (mode_of(sandbox.work / "f"), b"old")}


@only_live
def test_files_whose_size_is_not_their_length_are_read(files):
    for path in ("/proc/version", *filter(os.path.exists, ["/sys/class/net/lo/mtu"])):
        with open(path, "rb") as file:
            assert files.read(path) == file.read()


def test_a_plugin_that_cuts_long_output_still_reads_whole_files(sandbox):
    class Cuts:
        def execute(self, command, timeout=None, **kwargs):
            output, code = sandbox.run("bash", command, timeout)
            if len(output) > 50_000:
                output = output[:20_000] + b"\n[cut]\n" + output[-30_000:]
            return {"output": output.decode(errors="replace"), "exit_code": code}

        def cleanup(self):
            pass

    data = random.Random(1).randbytes(100_000)
    (sandbox.work / "f").write_bytes(data)
    environment = adapt(Cuts(), cwd="~/w", timeout=60)
    assert Files(environment).read("f") == data
    environment.cleanup()


@only_live
def test_a_download_notices_a_file_that_changes_but_not_one_that_grows(files, sandbox, machine):
    source = sandbox.work / "f"
    source.write_bytes(bytes(5_000_000))
    files.download("f", machine.work / "a", lambda done, total: os.truncate(source, total + done))
    assert (machine.work / "a").stat().st_size == 5_000_000
    with pytest.raises(FileError, match="changed"):
        files.download("f", machine.work / "b", lambda done, total: source.write_bytes(b"x" * total))
    assert os.listdir(machine.work) == ["a"]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "megabytes"), [("live", 100), ("busybox", 40)])
def test_a_large_file_moves_in_flat_memory(files, machine, megabytes):
    source, copy, steps = machine.work / "big", machine.work / "copy", []
    source.write_bytes(random.Random(1).randbytes(1_000_003) * megabytes)
    tracemalloc.start()
    try:
        files.upload(source, "big", lambda *step: steps.append(step))
        files.download("big", copy, lambda *step: steps.append(step))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30_000_000
    assert source.read_bytes() == copy.read_bytes()
    assert len(steps) > 10
    assert steps.count((source.stat().st_size,) * 2) == 2


def test_a_file_goes_into_a_directory_and_keeps_its_mode(files, sandbox, machine):
    (machine.work / "tool").write_text("x")
    (machine.work / "tool").chmod(0o750)
    files.upload(machine.work / "tool", ".")
    files.upload(machine.work / "tool", "bin/")
    files.download("bin/tool", f"{machine.work}/back/")
    copies = [sandbox.work / "tool", sandbox.work / "bin/tool", machine.work / "back/tool"]
    assert [mode_of(copy) for copy in copies] == [0o750] * 3


def test_a_tree_makes_the_round_trip(files, sandbox, machine):
    tree = varied_tree(machine.work / "tree")
    for _ in range(2):
        assert files.upload(tree, "~/deep/é tree") == []
        assert contents(sandbox.home / "deep/é tree") == contents(tree)
        assert files.download("~/deep/é tree", machine.work / "back") == []
        assert contents(machine.work / "back") == contents(tree)
    assert sandbox.leftovers() == []


def test_a_copy_touches_only_its_own_files(files, sandbox, machine, monkeypatch):
    tree = machine.work / "tree"
    (tree / "w").mkdir(parents=True)
    (tree / "w" / "f").write_text("x")
    for directory, mode in [(tree, 0o775), (tree / "w", 0o775), (sandbox.home, 0o700), (sandbox.work, 0o700)]:
        directory.chmod(mode)
    for directory in (tree, sandbox.home):
        monkeypatch.chdir(directory)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(f"{directory.name}.sock")
    assert files.upload(tree, "~") == ["tree.sock"]
    assert (mode_of(sandbox.home), mode_of(sandbox.work)) == (0o700, 0o700)
    (sandbox.work / "f").write_text("y")
    files.download("~", tree)
    assert (mode_of(tree), mode_of(tree / "w"), (tree / "w" / "f").read_text()) == (0o775, 0o775, "y")
    assert not (tree / "s.sock").exists()
    assert sandbox.leftovers() == []


def test_a_download_of_the_temporary_directory_has_only_its_own_files(files, sandbox, machine):
    (sandbox.tmp / "f").touch()
    files.download(str(sandbox.tmp), machine.work / "out")
    assert (machine.work / "out" / "f").exists()
    assert list((machine.work / "out").glob(".hermes-part*")) == []


@only_live
def test_a_download_leaves_out_links_that_lead_outside(files, environment, machine):
    environment.execute("ln -s /etc abs; ln -s .. up; ln -s . here; ln -s here/.. round; mkfifo pipe")
    assert sorted(files.download(".", machine.work / "out")) == ["abs", "pipe", "round", "up"]
    assert contents(machine.work / "out") == {"here": "."}


def archive_of(*members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, kind, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.mode = kind, link, 0o6755
            archive.addfile(member)
    stream.seek(0)
    return stream


@pytest.mark.parametrize(
    "members",
    [
        [("../outside/new", tarfile.REGTYPE, "")],
        [("{outside}/new", tarfile.REGTYPE, "")],
        [("planted/new", tarfile.REGTYPE, "")],
        [("hard", tarfile.LNKTYPE, "../outside/kept")],
        [("hard", tarfile.LNKTYPE, "planted/kept")],
        [("a", tarfile.SYMTYPE, "planted"), ("a/kept", tarfile.REGTYPE, "")],
    ],
)
def test_no_archive_writes_outside_the_target(machine, members):
    outside, target = machine.work / "outside", machine.work / "target"
    outside.mkdir()
    target.mkdir()
    (outside / "kept").write_text("mine")
    (target / "planted").symlink_to(outside)
    before = contents(outside)
    with pytest.raises(FileError):
        unpack(archive_of(*[(name.format(outside=outside), *rest) for name, *rest in members]), target)
    assert contents(outside) == before


def test_a_downloaded_file_replaces_a_link_and_loses_setuid(machine):
    (machine.root / "kept").write_text("mine")
    (machine.work / "f").symlink_to(machine.root / "kept")
    unpack(archive_of(("f", tarfile.REGTYPE, "")), machine.work)
    assert contents(machine.work) == {"f": (0o755, b"")}
    assert (machine.root / "kept").read_text() == "mine"
