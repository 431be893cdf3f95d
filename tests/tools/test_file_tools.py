"""Reading by lines and editing, as a model does it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core import open_session
from hermes_core.tools import Tools
from hermes_core.tools.files import LARGEST_EDITED
from hermes_sdk import CommandRefused, InputError
from hermes_sdk.runtime.base import Runtime
from tests.support.machine import write
from tests.support.recording import Box

CODE = "def add(a, b):\n    return a - b\n\n\ndef subtract(a, b):\n    return a - b\n"


@pytest.fixture
def tools(machine):
    with open_session() as session:
        yield Tools(session, 100)


@pytest.fixture
def file(machine):
    return machine.work / "file"


def numbered(first, last):
    return "".join(f"line {number}\n" for number in range(first, last + 1))


@pytest.mark.parametrize("bare", [False, True])
def test_lines_are_read_and_edited_in_a_sandbox(machine, bare):
    Box(machine, bare=bare)
    with open_session() as session:
        tools = Tools(session)
        tools.write_file("it's é", numbered(1, 50))
        assert tools.edit_file("it's é", "line 21\n", "changed\n").first_line == 21
        part = tools.read_file("it's é", start_line=20, max_lines=3)
    assert (part.content, part.truncated, part.next_line) == ("line 20\nchanged\nline 22\n", True, 23)
    assert (part.next_offset, part.total_bytes) == (len(numbered(1, 22)), len(numbered(1, 50)))


@pytest.mark.parametrize("ending", ["", "no newline"])
@pytest.mark.parametrize("max_lines", [None, 5])
def test_following_next_line_gives_the_whole_file_in_whole_lines(tools, file, ending, max_lines):
    write(file, numbered(1, 30) + ending)
    parts = [tools.read_file("file", start_line=1, max_lines=max_lines)]
    while parts[-1].truncated:
        assert parts[-1].content.endswith("\n") and len(parts[-1].content) <= 100
        parts.append(tools.read_file("file", start_line=parts[-1].next_line, max_lines=max_lines))
    assert "".join(part.content for part in parts) == file.read_text()
    assert parts[-1].content and parts[-1].next_line is None and not any(part.notices for part in parts)


def test_a_line_longer_than_a_page_goes_on_by_offset(tools, file):
    write(file, f"a\n{'你' * 50}\nb\n")
    first = tools.read_file("file", start_line=2, max_lines=1)
    assert first.next_line is None and "next_offset" in first.notices[0]
    rest = tools.read_file("file", first.next_offset, max_lines=1)
    assert (first.content + rest.content, rest.notices) == (f"{'你' * 50}\n", [])


@pytest.mark.parametrize(("text", "lines"), [("a\nb\n", 2), ("a\nb", 2), ("", 0)])
def test_a_line_past_the_end_says_how_many_there_are(tools, file, text, lines):
    write(file, text)
    for line in (3, 10**30):
        part = tools.read_file("file", start_line=line)
        assert (part.content, part.notices) == ("", [f"The file has no line {line}. It has {lines}."])


def test_a_line_number_passed_as_the_offset_is_pointed_out(tools, file):
    write(file, numbered(1, 30))
    assert "pass start_line" in tools.read_file("file", 12).notices[0]
    assert tools.read_file("file", tools.read_file("file").next_offset).notices == []


def test_wrong_arguments_and_paths_are_refused(tools, file, machine):
    write(file, "text\n")
    for arguments in ({"start_line": 0}, {"max_lines": 0}, {"offset": -1}, {"offset": 1, "start_line": 1}):
        with pytest.raises(InputError):
            tools.read_file("file", **arguments)
    for path, error in (("absent", FileNotFoundError), (".", IsADirectoryError)):
        with pytest.raises(error):
            tools.read_file(path, start_line=2)
        with pytest.raises(error):
            tools.edit_file(path, "a", "b")
    assert list(machine.work.iterdir()) == [file]


def test_a_page_of_a_large_file_moves_only_a_page(tools, file, monkeypatch):
    write(file, "0123456789\n" * 1_000_000 + numbered(1, 3))
    moved, original = [], Runtime.exec

    def counting(self, request):
        done = original(self, request)
        moved.append(len(done.stdout))
        return done

    monkeypatch.setattr(Runtime, "exec", counting)
    assert tools.read_file("file", start_line=1_000_002, max_lines=1).content == "line 2\n"
    assert tools.read_file("file", 5_500_000).content.startswith("0123456789\n")
    assert 100 < sum(moved) < 1000
    with pytest.raises(InputError, match=f"{LARGEST_EDITED:,} bytes"):
        tools.edit_file("file", "line 2", "x")
    assert sum(moved) < 1000


def test_a_page_takes_one_call_of_the_sandbox_and_an_edit_two(tools, file, monkeypatch):
    write(file, numbered(1, 500))
    calls, original = [], Runtime.exec
    monkeypatch.setattr(Runtime, "exec", lambda self, request: calls.append(1) or original(self, request))
    assert tools.read_file("file").total_bytes == file.stat().st_size
    assert len(calls) == 1
    assert tools.edit_file("file", "line 21\n", "changed\n").first_line == 21
    assert len(calls) == 3


def test_lines_of_a_file_that_is_not_utf_8_are_shown_as_an_edit_matches_them(tools, file):
    file.write_bytes(b"caf\xe9\n")
    assert tools.read_file("file").encoding == "base64"
    part = tools.read_file("file", start_line=1)
    assert part.content == "café\n" and "windows-1252" in part.notices[0]
    assert "windows-1252" in tools.edit_file("file", part.content, "thé\n").notices[0]
    assert file.read_bytes() == b"th\xe9\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\nc", "\r\nb\r\n", "\n", b"a\r\nc"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb\r\nc\n", "b", "b\nx", b"a\nb\r\nx\r\nc\n"),
        (b"a\r\nb\nc\r\n", "b", "b\r\nx", b"a\r\nb\nx\nc\r\n"),
        (b"a", "a", "a\nb", b"a\nb"),
        (b"\xef\xbb\xbfa = 1", "a", "é", b"\xef\xbb\xbf\xc3\xa9 = 1"),
        (b"\xc3\xa9 \xff a", "é", "è", b"\xc3\xa8 \xff a"),
        (b"\xcf\xf0\x81\x8d a", "a", "b", b"\xcf\xf0\x81\x8d b"),
        ("\ufeffa\r\n你".encode("utf-16-be"), "a\n你", "好\n", "\ufeff好\r\n".encode("utf-16-be")),
        ("\ufeffa b".encode("utf-16-le"), "b", "c", "\ufeffa c".encode("utf-16-le")),
        (b"x = '.*'", ".*", r"\1 $& \n", rb"x = '\1 $& \n'"),
        (b"all", "all", "", b""),
    ],
)
def test_an_edit_keeps_line_endings_and_encoding(tools, file, before, old, new, after):
    file.write_bytes(before)
    assert tools.edit_file("file", old, new).total_bytes == len(after)
    assert file.read_bytes() == after


def test_an_edit_is_atomic_and_keeps_the_mode_and_a_link(tools, file, machine):
    write(file, "old").chmod(0o751)
    (machine.work / "link").symlink_to("file")
    with file.open() as reader:
        tools.edit_file("link", "old", "new")
        assert reader.read() == "old"
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o751)
    assert (machine.work / "link").is_symlink()


def test_replace_all_counts_and_gives_each_place_its_line_ending(tools, file):
    file.write_bytes(b"\nx x\r\nx\nx")
    edit = tools.edit_file("file", "x", "x\ny", replace_all=True)
    assert (edit.replacements, edit.first_line) == (4, 2)
    assert file.read_bytes() == b"\nx\r\ny x\r\ny\r\nx\ny\nx\ny"


@pytest.mark.parametrize(
    ("content", "old", "new", "told"),
    [
        (CODE, "a - b", "a + b", ["2 times, at lines 2, 6", "replace_all"]),
        ("aaa", "aa", "b", ["2 times"]),
        ("x\n" * 1000, "x", "y", ["more than 20 times"]),
        (CODE, "def subtract(a,b):\n\treturn", "x", ["white space", "line 5", "b):\n    return a - b"]),
        (CODE, "def subtrakt(a, c):", "x", ["closest", "line 5", "def subtract(a, b):"]),
        (CODE, "def plus(a, b):", "def add(a, b):", ["line 1, so the edit may have been made"]),
        (CODE, "zzz", "x", ["Read the file again"]),
        ("", "a", "b", ["is not in file"]),
        (CODE, "", "x", ["empty", "write_file"]),
        (CODE, "add", "add", ["the same"]),
        (CODE, "add", "\ud800", [r"has no '\ud800'"]),
        ("a\0b", "a", "c", ["not a text file"]),
        ("caf\udce9", "caf", "你", ["windows-1252", "iconv"]),
    ],
    ids=range(13),
)
def test_an_edit_that_cannot_be_made_changes_nothing_and_says_what_to_do(
    tools, file, content, old, new, told
):
    file.write_bytes(data := content.encode(errors="surrogateescape"))
    with pytest.raises(InputError) as refusal:
        tools.edit_file("file", old, new)
    assert [words for words in told if words not in str(refusal.value)] == []
    assert file.read_bytes() == data


def test_an_edit_cannot_make_a_huge_file(tools, file):
    write(file, "x" * 100_000)
    with pytest.raises(InputError, match="too large"):
        tools.edit_file("file", "x", "y" * 100_000, replace_all=True)


def test_edits_at_the_same_time_all_last(tools, file):
    write(file, numbered(1, 6))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: tools.edit_file("file", f"line {number}", "done"), range(1, 7)))
    assert file.read_text() == "done\n" * 6


def test_an_edit_has_the_verdict_of_a_write_and_cannot_read_what_is_denied(machine):
    config = write(
        machine.home / "config.yaml", "approvals: {deny: ['cat private']}\naudit: {enabled: true}\n"
    )
    write(machine.work / "private", "hidden words")
    asked = []
    with open_session() as session:
        with pytest.raises(CommandRefused, match="needs approval"):
            Tools(session).edit_file(str(config), "true", "false")
        with pytest.raises(CommandRefused, match="denied"):
            Tools(session).edit_file("private", "hidden word z", "x")
        tools = Tools(session, approve=lambda request: asked.append(request.command) or True)
        assert f"cat > {config}" in tools.question_about_file("edit_file", str(config))
        tools.edit_file(str(config), "private", "other")
    assert asked == [f"cat > {config}"] and "other" in config.read_text()
    [log] = machine.home.rglob("*.jsonl")
    lines = [
        line for line in map(json.loads, log.read_text().splitlines()) if line["operation"] == "edit_file"
    ]
    assert [line["verdict"] for line in lines] == ["refused", "refused", "approved"]
