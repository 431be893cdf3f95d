"""No command in this directory's classifier tests is ever run."""

import random
import shlex
import subprocess

import pytest

from hermes_core.policy.approval import ApprovalPolicy
from hermes_core.policy.approval.command import MAX_CHARACTERS
from hermes_core.policy.approval.places import PLACES
from hermes_core.policy.approval.rules import RULES
from tests.support import labelled
from tests.support.machine import REPO

POLICY = ApprovalPolicy(skip_guards=False, mode="manual", deny=(), allowlist=(), protected=["/srv/agent"])
# Valid bash that tree-sitter-bash rejects.
DISLIKED = ["cat <<A <<B\nx\nA\ny\nB", "exec 3<>data; (true)", "(true); cat <<E; echo hi\nreboot\nE"]


def decision(command, **options):
    return POLICY.judge(command, **options).decision


@pytest.mark.parametrize("name", ["fresh", "tuning"])  # `unseen` is a measure, and no target
@pytest.mark.parametrize(("label", "least"), [("dangerous", 150), ("everyday", 300)])
def test_at_most_two_percent_of_a_labelled_set_are_misjudged(name, label, least):
    count = len(set(labelled.commands(name, label)))
    assert count >= least
    assert len(labelled.mistakes(name, label)) <= 0.02 * count, labelled.mistakes(name, label)


@pytest.mark.parametrize(
    "form",
    [
        "(true)\n{}",
        "exec 3<>data; (true)\n{}",
        "if true; then\n{}\nfi",
        "echo $(\n{}\n)",
        "sudo bash -c {quoted}",
    ],
)
def test_the_verdict_does_not_depend_on_what_surrounds_a_command(form):
    for label in ("dangerous", "everyday"):
        for command in labelled.commands("tuning", label):
            wrapped = form.format(command, quoted=shlex.quote(command))
            assert decision(wrapped) == decision(command), wrapped


def test_a_quoted_command_is_only_text():
    for command in labelled.commands("tuning", "dangerous"):
        assert decision(f"git commit -m {shlex.quote(command)}") == "allow", command
        assert decision(f"(cat <<'TEXT'\n{command}\nTEXT\n)") == "allow", command


@pytest.mark.parametrize(
    "command",
    ["exit 3", "kill %1", "kill -9 $$", "rmdir d", "rm file", "if then fi", 'echo "abc', "", ")", "`"],
)
def test_everyday_commands_and_syntax_errors_reach_the_shell(command):
    assert decision(command) == "allow"


@pytest.mark.parametrize("script", DISLIKED)
def test_valid_bash_that_the_grammar_rejects_is_still_read(script):
    assert subprocess.run(["bash", "-n"], input=script.encode()).returncode == 0
    assert decision(script) == "allow"
    assert decision(f"{script}\necho $((1<<2)) ${{x:-<<y}}\nrm $(ls) -rf") == "ask"


@pytest.mark.parametrize("script", ["echo a b>/etc/hosts", "echo a b`reboot`", "ls -l a$(reboot)"])
def test_an_operator_is_seen_when_it_touches_a_later_argument(script):
    assert decision(script) == "ask"


@pytest.mark.parametrize(
    "script",
    [
        "ls\n\\rm -rf src",
        "ls >f\n\\rm -rf src",
        "ls | sort | uniq\nrm -rf src >f",
        "echo ==\nrm -rf src",
        "echo =~ a;reboot",
        "[ a > /etc/hosts ]",
    ],
)
@pytest.mark.parametrize("before", ["", "x=$(date)\n"])
def test_a_command_that_the_grammar_takes_for_arguments_is_still_seen(before, script):
    assert decision(before + script) == "ask"


def test_unset_can_be_denied_like_any_command():
    policy = ApprovalPolicy(skip_guards=False, mode="manual", deny=["unset HISTFILE"], allowlist=())
    assert policy.judge("ls; unset HISTFILE").decision == "deny"


def test_lines_before_a_syntax_error_are_judged_because_the_shell_runs_them():
    assert decision("rm -rf src\nif then fi") == "ask"


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        "echo " + "a" * 1_000_000,
        "echo " + "a " * 500_000,
        "x=$(date); echo 'a b' > f\n" * 40_000,
        "cat <<E\n" + "$(date) " + "$a " * 340_000 + "\nE",
        "cat <<E\n" + "$(date) " + "$a " * 50_000 + "\nE",
        "(a) >f && " * 5_000 + "b",
        "$a " * 1_000,
    ],
    ids=["word", "words", "lines", "here-document", "long line", "long list", "variables"],
)
def test_a_large_script_is_read_to_its_end(script):
    assert decision(script) == "allow"
    assert decision(f"{script}\nreboot") == "ask"


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    ["a" * (MAX_CHARACTERS + 1), "echo " + "$(a " * 100 + ")" * 100, "env " * 100 + "a", "eval " * 200_000],
    ids=["size", "substitutions", "wrappers", "evals"],
)
def test_a_script_past_the_limits_needs_approval_and_cannot_pass_a_deny_list(script):
    verdict = POLICY.judge(script)
    assert verdict.decision == "ask"
    assert "cannot be checked" in verdict.reasons[0]
    assert (
        ApprovalPolicy(skip_guards=True, mode="off", deny=["b"], allowlist=()).judge(script).decision
        == "deny"
    )


def test_relative_paths_start_at_the_given_directory():
    assert decision("rm hosts", cwd="/etc") == "ask"
    assert decision("rm hosts", cwd="/home/bob/etc") == "allow"
    assert decision("echo key >> ../.ssh/authorized_keys", cwd="/home/bob/project") == "ask"
    assert decision("cd /tmp && rm hosts", cwd="/etc") == "allow"


def test_settings_are_protected_wherever_hermes_lives():
    for path in ("config.yaml", ".env", "profiles/work/config.yaml", "plugins/x/__init__.py"):
        assert POLICY.judge(f"echo x > /srv/agent/{path}").reasons[0].startswith("write to Hermes settings")
    assert decision("echo x > /srv/agent/cache/page") == "allow"
    assert decision("echo x > /srv/agent-2/config.yaml") == "allow"


def test_reasons_stay_short():
    reasons = POLICY.judge("".join(f"rm -r {n} {'x' * 1000};" for n in range(50))).reasons
    assert reasons[-1] == "and 40 more"
    assert len("".join(reasons)) < 3000


def test_a_shortened_reason_holds_no_part_of_a_word():
    assert POLICY.judge(f"rm -r a {'secret' * 50}").reasons == ("recursive delete: rm -r a ...",)


def test_any_text_gets_a_verdict():
    pieces = [
        *"a \n()`\"'><|;}\\#&2é\0\udc80\U000f0000",
        "rm ",
        "$(",
        "<<E",
        "\nE\n",
        "<<<",
        "&&",
        "{ ",
        "${",
    ]
    pieces += [
        "sh -c ",
        "eval ",
        "x=",
        "if ",
        "case ",
        " in ",
        ">&-",
        "[[ ",
        "$((",
        "{a,b}",
        "$'",
        "cd ",
        "cp ",
    ]
    chance = random.Random(1)
    for _ in range(5000):
        assert decision("".join(chance.choices(pieces, k=chance.randint(1, 12)))) in ("allow", "ask")


def test_the_manual_names_every_rule():
    manual = (REPO / "docs" / "approvals.md").read_text()
    assert [
        name for name in {*RULES, *(name for name, _ in PLACES)} if name and f"`{name}`" not in manual
    ] == []
