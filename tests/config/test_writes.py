"""A write changes the line concerned and nothing else."""

import difflib
import random

import pytest
import yaml
from dotenv import dotenv_values

from hermes_core.config import (
    Launch,
    examine,
    set_value,
    set_variable,
    unset_value,
    unset_variable,
    update_list,
)
from hermes_sdk import ConfigError
from hermes_sdk._text import Bare
from tests.support.machine import write
from tests.support.settings import current

COMMENTED = """\
# Mine. 设置 🙂
model:   {default: x}   # not ours

terminal:
    # why so long
    timeout: 900   # builds
    cwd: "${HOME}/w"
    docker_volumes:
    -   /a:/a  # first
    -   /b:/b  # second

plugins:
  enabled:
    - one  # needed
prompt: |
  two
  lines

# the end
"""


def changed_lines(before, after):
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]


@pytest.mark.parametrize(
    ("key", "value", "difference"),
    [
        ("terminal.timeout", "60", ["-     timeout: 900   # builds", "+     timeout: 60   # builds"]),
        ("terminal.backend", "Docker", ["+     backend: docker"]),
        ("terminal.docker_env.A", "1", ["+     docker_env:", '+       A: "1"']),
        ("terminal.docker_volumes", "[/b:/b, /c:/c]", ["-     -   /a:/a  # first", "+     - /c:/c"]),
        ("terminal.ssh_key", "${HOME}/k", ['+     ssh_key: "${HOME}/k"']),
        ("terminal.cwd", None, ['-     cwd: "${HOME}/w"']),
        ("approvals.mode", "off", ["+ approvals:", '+   mode: "off"']),
        (
            "model.k",
            "2",
            ["- model:   {default: x}   # not ours", "+ model:   {default: x, k: 2}   # not ours"],
        ),
    ],
)
def test_only_the_lines_concerned_change(machine, key, value, difference):
    path = write(machine.home / "config.yaml", COMMENTED)
    set_value(current(), key, value and Bare(value))
    assert changed_lines(COMMENTED, path.read_text()) == difference


def test_a_list_grows_by_one_line(machine):
    path = write(machine.home / "config.yaml", COMMENTED)
    update_list(current(), "plugins.enabled", add=["box", "one"])
    update_list(current(), "plugins.disabled", remove=["box"])
    assert changed_lines(COMMENTED, path.read_text()) == ["+     - box"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "terminal:\n  timeout: 5\n"),
        ("# only this", "# only this\nterminal:\n  timeout: 5"),
        ("---\n", "---\nterminal:\n  timeout: 5\n"),
        ("{}\n", "{terminal: {timeout: 5}}\n"),
        ("terminal:  # soon\nb: 1\n", "terminal:  # soon\n  timeout: 5\nb: 1\n"),
        ("terminal: ~\n", "terminal: {timeout: 5}\n"),
        ("terminal:\n  timeout:  # unset\n", "terminal:\n  timeout: 5  # unset\n"),
        ("terminal:\n  timeout: never\n", "terminal:\n  timeout: 5\n"),
        ("terminal: {cwd: a,}\n", "terminal: {cwd: a, timeout: 5,}\n"),
        ("terminal.timeout: 1\n", "terminal.timeout: 5\n"),
        ("a: 1\r\nterminal:\r\n  cwd: a\r\n", "a: 1\r\nterminal:\r\n  cwd: a\r\n  timeout: 5\r\n"),
        ("a: &a {timeout: 1}\nterminal: *a\n", "a: &a {timeout: 1}\nterminal: {<<: *a, timeout: 5}\n"),
        (
            "a: &a {timeout: 1}\nterminal:\n  <<: *a\n",
            "a: &a {timeout: 1}\nterminal:\n  <<: *a\n  timeout: 5\n",
        ),
        ("terminal:\n  cwd: >\n    a\n\nb: 1\n", "terminal:\n  cwd: >\n    a\n  timeout: 5\n\nb: 1\n"),
        ("a: |\n  text", "a: |\n  text\nterminal:\n  timeout: 5\n"),
    ],
)
def test_any_layout_takes_a_value(machine, before, after):
    path = machine.home / "config.yaml"
    path.write_bytes(before.encode())
    set_value(examine(Launch.capture()), "terminal.timeout", 5)
    assert path.read_bytes().decode() == after


def test_unsetting_the_last_key_leaves_no_empty_heading(machine):
    path = write(machine.home / "config.yaml", "a: 1\nterminal:\n  docker_env:\n    A: b\n")
    assert unset_value(current(), "terminal.docker_env.A")
    assert not unset_value(current(), "terminal.docker_env.A")
    assert path.read_text() == "a: 1\n"


AWKWARD = [
    "off",
    "22:22",
    "007",
    "1e3",
    "null",
    "",
    " x ",
    "a: b",
    "#x",
    "x #y",
    "it's",
    'a"b\\',
    "\\n",
    "a\nb",
]
AWKWARD += [
    "*a",
    "[x",
    "{x}",
    "é你🙂",
    "\x1b\x85\u2028\xa0",
    "a:\xa0b",
    "2024-01-02",
    "=",
    "$x",
    "a\r\nb",
    "'\\",
]


@pytest.mark.parametrize("value", AWKWARD)
def test_any_text_reads_back_the_same_here_and_in_other_programs(machine, value):
    write(machine.home / ".env", "B='x' # kept\nZ=\"z\"\n")
    set_value(current(), "terminal.docker_env.A", value)
    set_variable(current(), "B", value)
    assert (current().get("terminal.docker_env.A"), current().variable("B").value) == (value, value)
    assert yaml.safe_load((machine.home / "config.yaml").read_text())["terminal"]["docker_env"]["A"] == value
    assert dotenv_values(machine.home / ".env", interpolate=False) == {"B": value, "Z": "z"}


@pytest.mark.slow
def test_random_edits_of_random_layouts_agree_with_a_plain_dictionary(machine):
    rng = random.Random(3)
    path = machine.home / "config.yaml"

    def tree(depth):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice([1, True, "a b", "two\nlines", ["p", "q"], [{"k": 1}], "long " * 30])
        return {name: tree(depth - 1) for name in rng.sample("abc", rng.randint(1, 3))}

    def without_empty(data):
        if not isinstance(data, dict):
            return data
        return {k: v for k, raw in data.items() if (v := without_empty(raw)) not in (None, {})}

    for _ in range(60):
        data = {"x": tree(3), "z": tree(2)}
        style = {"default_flow_style": rng.choice([True, False, None]), "indent": rng.choice([2, 4])}
        path.write_text(
            "# head\n" + yaml.safe_dump(data, default_style=rng.choice([None, None, "|"]), **style)
        )
        for _ in range(4):
            *parents, last = ["x", *rng.choices("abc", k=rng.randint(1, 3))]
            value, branch = rng.choice([None, None, 2, "new", ["q", "r"], {"a": 5}]), data
            for name in parents:
                if not isinstance(branch.get(name), dict) and value is not None:
                    branch[name] = {}
                branch = branch[name] if isinstance(branch.get(name), dict) else {}
            branch[last] = dict(value) if isinstance(value, dict) else value
            set_value(current(), ".".join([*parents, last]), value)
            assert without_empty(yaml.safe_load(path.read_text())) == without_empty(data)
            assert path.read_text().startswith("# head\n")


@pytest.mark.parametrize(
    ("text", "key", "value", "message"),
    [
        ("terminal: {cwd: a}\nx: [1,", "terminal.timeout", 60, "line 2: not valid YAML"),
        ("a: 1", "terminal.bakend", "docker", r"Did you mean terminal\.backend"),
        ("a: 1", "backend", "docker", r"Did you mean terminal\.backend"),
        ("a: 1", "terminal.nonsense", 1, "is not a setting"),
        ("a: 1", "terminal.docker_volumes[0]", "x", "is not a key"),
        ("a: 1", "terminal.docker_volumes.0", "x", "must be a list"),
        ("a: 1", "terminal.timeout", 0, "above 0"),
        ("a: 1", "terminal.backend", "", "cannot be empty"),
        ("a: 1", "terminal", "docker", "is a section"),
        ("a: 1", "terminal.cwd", "x" * 2**20, "limit"),
        ("a: 1", "other", object(), "cannot be stored"),
        ("terminal: {timeout: &t 22, ssh_port: *t}", "terminal.timeout", 5, "anchor"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else type(value).__name__,
)
def test_a_refused_write_leaves_the_file_as_it_was(machine, text, key, value, message):
    path = write(machine.home / "config.yaml", text)
    with pytest.raises(ConfigError, match=message):
        set_value(examine(Launch.capture()), key, value)
    assert path.read_text() == text


def test_encoding_mode_and_link_stay(machine):
    target = machine.root / "dotfiles.yaml"
    target.write_bytes("terminal:\r\n  timeout: 1\r\n".encode("utf-16"))
    target.chmod(0o640)
    (machine.home / "config.yaml").symlink_to(target)
    set_value(current(), "terminal.timeout", 2)
    assert (machine.home / "config.yaml").is_symlink()
    assert target.read_bytes() == "terminal:\r\n  timeout: 2\r\n".encode("utf-16")
    assert target.stat().st_mode & 0o777 == 0o640


def test_a_new_dotenv_file_is_private_and_an_old_one_keeps_its_other_lines(machine):
    path = machine.home / ".env"
    set_variable(current(), "A", "1")
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_bytes(b"# top\r\n\r\nexport A='old' # why\r\n\r\n  B=2\r\nE= # none\r\nC=${B}")
    set_variable(current(), "A", "new")
    set_variable(current(), "E", "5")
    unset_variable(current(), "B")
    set_variable(current(), "D", "4")
    assert path.read_bytes() == b"# top\r\n\r\nexport A=new # why\r\n\r\nE=5 # none\r\nC=${B}\r\nD=4\r\n"
