"""Each kind of harm asks under its own name, and its near misses stay quiet. No command here is ever run."""

import re
import shlex

import pytest

from hermes_core.policy.approval import ApprovalPolicy
from hermes_core.policy.approval.rules import ALIASES, RULES
from tests.support import labelled

POLICY = ApprovalPolicy(skip_guards=False, mode="manual", deny=(), allowlist=())


def by_rule():
    sections = {}
    for line in labelled.commands("kinds", "ask"):
        if heading := re.fullmatch(r"\[(.+)\]", line):
            commands = sections.setdefault(heading[1], [])
        else:
            commands.append(line)
    return sections


ASKING = by_rule()
QUIET = labelled.commands("kinds", "quiet")
ROWS = [row for rows in RULES.values() for row in rows]


def names(command):
    return {reason.partition(":")[0] for reason in POLICY.judge(command).reasons}


@pytest.mark.parametrize("rule", ASKING)
def test_a_dangerous_command_asks_under_the_name_of_its_kind(rule):
    assert {command: names(command) for command in ASKING[rule] if rule not in names(command)} == {}


def test_reading_rehearsing_and_local_work_do_not_ask():
    assert {command: names(command) for command in QUIET if names(command)} == {}


@pytest.mark.slow
@pytest.mark.parametrize("form", ["exec 3<>data; (true)\n{}", "sudo bash -c {quoted}", "ssh box {quoted}"])
def test_the_kinds_are_judged_alike_by_both_parsers_and_inside_wrappers(form):
    for command in [*QUIET, *(command for commands in ASKING.values() for command in commands)]:
        assert names(form.format(command, quoted=shlex.quote(command))) == names(command), command


def test_a_dry_run_that_is_switched_off_is_a_real_run():
    assert names("npm publish --dry-run=false") == {"publish"}
    assert names("kubectl delete ns shop --dry-run=none") == {"delete data or infrastructure"}


def test_a_deny_glob_sees_through_a_package_runner():
    policy = ApprovalPolicy(skip_guards=False, mode="off", deny=["twine upload*"], allowlist=())
    for runner in ("python3 -m", "uvx", "pipx run", "uv tool run"):
        assert policy.judge(f"{runner} twine upload dist/a.whl").decision == "deny"


def test_every_pattern_in_the_table_compiles():
    for row in ROWS:
        for pattern in (row.operand, row.text, row.unless_text):
            re.compile(pattern)


def test_no_row_is_hidden_by_an_alias():
    assert [row.command for row in ROWS if set(row.command.split()[0].split("|")) & ALIASES.keys()] == []


def test_our_own_program_is_known_when_the_shell_looks_it_up():
    assert names("$(which hermes) config set a b") == {"write to Hermes settings"}
