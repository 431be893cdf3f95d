"""Files as people save them, and files past the limits."""

import codecs
import os
import subprocess
import sys

import pytest

from hermes_sdk import ConfigError
from tests.support.machine import write
from tests.support.settings import current

CONFIG = "# café\nterminal:\n  backend: docker\n  docker_volumes:\n    - /a:/b\n"
DOTENV = 'A=1\nexport B=2\n\n# café\nC="x#y" # note\nD = \'p${X}w\'\nE= # none\nF="two\nlines"\n'

SAVED_AS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.replace("café", "“café”…").encode("cp1252"),
    "no final newline": lambda text: text.rstrip().encode(),
    "two marks": lambda text: codecs.BOM_UTF8 * 2 + text.encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_any_editor_s_file_reads_like_the_clean_one_and_is_not_rewritten(machine, save):
    (machine.home / "config.yaml").write_bytes(save(CONFIG))
    (machine.home / ".env").write_bytes(save(DOTENV))
    scope = current()
    assert scope.problems == ()
    assert (scope.get("terminal.backend"), scope.get("terminal.docker_volumes")) == ("docker", ["/a:/b"])
    assert scope.leaf("terminal.backend").origin.line == 3
    assert [scope.variable(name).value for name in "ABCDEF"] == ["1", "2", "x#y", "p${X}w", "", "two\nlines"]
    assert scope.variable("C").line == 5
    assert (machine.home / ".env").read_bytes() == save(DOTENV)


@pytest.mark.parametrize("text", ["", "\n\n", "# nothing\n", "---\n", "terminal:\n", "{}", "\ufeff"])
def test_an_empty_file_sets_nothing(machine, text):
    write(machine.home / "config.yaml", text)
    assert (current().get("terminal.backend"), current().problems) == ("local", ())


@pytest.mark.parametrize(
    "text",
    [
        "base: &b {backend: ssh, timeout: 1}\nterminal:\n  <<: *b\n  timeout: 5\n",
        "base: &b {backend: ssh, timeout: 5}\nterminal: *b\n",
        "---\nterminal: {backend: 'ssh', timeout: !!int 5}\n---\n",
        "terminal:\n\xa0\xa0backend:\xa0ssh\n\xa0\xa0timeout: 5\n",
    ],
)
def test_anchors_markers_and_pasted_spaces_give_the_clean_result(machine, text):
    (machine.home / "config.yaml").write_text(text)
    scope = current()
    assert (scope.get("terminal.backend"), scope.get("terminal.timeout"), scope.problems) == ("ssh", 5, ())


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 20))
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 99))
BROKEN = {
    "unclosed": ("terminal: {backend: box}\nx: [1,", "line 2: not valid YAML"),
    "tab": ("terminal:\n\tbackend: box\n", "line 2: the line is indented with a tab"),
    "twice": (
        "terminal: {backend: box}\nterminal: {timeout: 1}",
        "line 2: 'terminal' is already set on line 1",
    ),
    "no space": ("terminal:\n  backend:box\n", "line 1: terminal must be a mapping"),
    "fence": ("```yaml\na: 1\n```", "line 1: a Markdown fence"),
    "a list": ("- terminal", "must hold `key: value` lines"),
    "two documents": ("a: 1\n---\nterminal: {backend: box}", "line 3: a second document"),
    "python tag": ("a: !!python/name:os.getcwd ''", "tag .* is not supported"),
    "control character": ("a: 1\nb: \x1b[0m", "line 2: YAML does not allow a control character"),
    "binary": ("a: 1\nb: \0", "line 2: the encoding"),
    "recursive alias": ("a: &a [*a]", "names no anchor"),
    "alias bomb": (BOMB, "with aliases expanded, it exceeds the limit"),
    "deep": ("a: " + "[" * 500_000, "limit of 32 levels"),
    "deep through aliases": (DEEP_ALIASES, "limit of 32 levels"),
    "large": ("#" * 2**20 + "\n", "limit of 1 MiB"),
    "large through references": ("terminal:\n  cwd: " + "${BIG}" * 5000, "limit"),
}


@pytest.mark.parametrize(("text", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_file_is_an_error_that_names_the_cause(machine, text, message):
    path = machine.home / "config.yaml"
    path.write_text(text)
    write(machine.home / ".env", "BIG=" + "x" * 1000)
    with pytest.raises(ConfigError, match=message) as error:
        current()
    assert str(path) in error.value.message


def test_a_value_in_an_unknown_encoding_is_not_guessed(machine):
    (machine.home / "config.yaml").write_bytes("terminal:\n  cwd: /café\n".encode("cp1252"))
    with pytest.raises(ConfigError, match="line 2: the encoding is not UTF-8"):
        current()


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("gone")])
def test_something_that_is_not_a_file_is_not_taken_for_an_absent_one(machine, make):
    make(machine.home / "config.yaml")
    with pytest.raises(ConfigError, match=r"config\.yaml"):
        current()


@pytest.mark.parametrize("text", ["TERMINAL_ENV: docker", "TERMINAL_ENV", 'A="x\nTERMINAL_ENV=docker\nB="y"'])
def test_a_malformed_line_that_may_name_the_backend_is_an_error(machine, text):
    write(machine.home / ".env", text)
    with pytest.raises(ConfigError, match="line 1 is not of the form NAME=value"):
        current()


@pytest.mark.parametrize("text", ["A=x" + " " * 900_000 + "y", "a b\n" * 200_000], ids=["blanks", "lines"])
def test_a_dotenv_file_past_a_limit_is_refused_and_a_project_s_is_ignored(machine, text):
    (machine.work / ".env").write_text(text)
    assert current().warnings == ()
    (machine.home / ".env").write_text(text)
    with pytest.raises(ConfigError, match="exceeds the limit"):
        current()


def test_another_malformed_line_warns_without_being_quoted(machine):
    write(machine.home / ".env", "A=1\nTOKEN canary\nB=2")
    scope = current()
    assert (scope.variable("A").value, scope.variable("B").value) == ("1", "2")
    assert "line 2" in scope.warnings[0]
    assert "canary" not in scope.warnings[0]


def test_no_parser_is_imported_for_files_that_are_absent():
    script = (
        "import sys; from hermes_core.config import Launch, resolve; resolve(Launch.capture());"
        "print([*{'yaml', 'dotenv', 'charset_normalizer', 'filelock', 'pydantic'} & sys.modules.keys()])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
