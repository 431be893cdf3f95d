"""The only dangerous command that runs here deletes a directory that the test made."""

import json

import pytest

from hermes_core import open_session
from hermes_core.sessions import Approval
from hermes_sdk import CommandRefused
from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source
from tests.support.shells import syntax_error_code

REVIEWER = """
from hermes_sdk import Review, hookimpl

@hookimpl
def hermes_review_command(request):
    if "boom" in request.command:
        raise RuntimeError("broken")
    for decision in ("ask", "deny"):
        if decision in request.command:
            return Review(decision, "house rule")
"""

NEVER_CREATED = """
from hermes_sdk import TerminalEnvironmentProvider, hookimpl

class Provider(TerminalEnvironmentProvider):
    name = "sealed"
    skip_container_guards = True

    def create_environment(self, **kwargs):
        open("backend-was-called", "w").close()

@hookimpl
def hermes_terminal_providers():
    return [Provider()]
"""


@pytest.fixture
def junk(machine):
    return write(machine.work / "junk" / "f", "x").parent


def explain(machine, *args):
    done = machine.hermes("explain", *args, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_approve_decides(junk):
    questions, answers = [], [False, True]
    with open_session(approve=lambda request: questions.append(request) or answers.pop(0)) as session:
        session.run("echo 'rm -r junk'")
        with pytest.raises(CommandRefused, match="recursive delete"):
            session.run("rm -r junk")
        assert junk.exists()
        assert session.run("rm -r junk").exit_code == 0
    assert not junk.exists()
    assert [(q.command, q.reasons) for q in questions] == [
        ("rm -r junk", ("recursive delete: rm -r junk",))
    ] * 2


def test_an_answer_for_the_session_is_not_asked_again():
    questions = []
    with open_session(approve=lambda request: questions.append(request) or Approval.SESSION) as session:
        session.run("rm -rf junk")
        session.run("rm -rf junk")
    assert len(questions) == 1


def test_a_job_needs_approval_too(junk):
    with open_session() as session, pytest.raises(CommandRefused):
        session.jobs.start("rm -r junk")
    assert junk.exists()


def test_the_directory_of_the_session_counts():
    with open_session() as session:
        assert session.explain("rm hosts").decision == "allow"
        session.run("cd /etc")
        assert session.explain("rm hosts").decision == "ask"


def test_with_nobody_to_ask_only_yes_lets_it_run(machine, junk):
    refused = machine.hermes("run", "rm -r junk")
    assert (refused.returncode, junk.exists()) == (126, True)
    assert "recursive delete" in refused.stderr
    assert (machine.hermes("run", "--yes", "rm -r junk").returncode, junk.exists()) == (0, False)


@pytest.mark.parametrize(
    ("config", "decision"),
    [
        ("approvals: {mode: smart}", "ask"),
        ("approvals: {mode: off}", "allow"),
        ("command_allowlist: ['rm -r j*']", "allow"),
    ],
)
def test_settings_reach_the_verdict(machine, config, decision):
    write(machine.home / "config.yaml", config)
    with open_session() as session:
        assert session.explain("rm -r junk").decision == decision


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["manual", "off"])
def test_the_deny_list_stops_a_command_before_an_isolated_backend_is_called(machine, mode):
    install_plugin(machine, "sealed", NEVER_CREATED)
    write(machine.managed / "config.yaml", "approvals: {deny: ['touch forbidden*']}")
    write(machine.home / "config.yaml", f"approvals: {{mode: '{mode}', deny: ['touch mine']}}")
    for command in ("touch forbidden", "true && touch mine"):
        assert machine.hermes("run", "--backend", "sealed", "--yes", command).returncode == 126
    assert list(machine.work.iterdir()) == []


def test_review_hooks_tighten_even_with_approvals_off(machine):
    install_plugin(machine, "reviewer", REVIEWER)
    write(machine.home / "config.yaml", "approvals: {mode: 'off'}")
    assert explain(machine, "echo ask") == {"backend": "local", "decision": "ask", "reasons": ["house rule"]}
    assert explain(machine, "echo boom")["decision"] == "ask"
    assert machine.hermes("run", "--yes", "echo deny").returncode == 126
    assert machine.hermes("run", "--yes", "echo ask").stdout == "ask\n"


def test_explain_runs_nothing(machine, junk):
    install_plugin(machine, "box", provider_source("box", skip_container_guards=True))
    assert explain(machine, "--backend", "box", "rm -r junk") == {
        "backend": "box",
        "decision": "allow",
        "reasons": [],
    }
    shown = machine.hermes("explain", "rm", "-r", "junk", "\x1b[2J").stdout
    assert shown == "backend:  local\ndecision: ask\n  recursive delete: rm -r junk \\x1b[2J\n"
    assert junk.exists()


def test_syntax_errors_and_large_commands_reach_the_shell():
    with open_session() as session:
        for command in ("if then fi", 'echo "abc'):
            assert session.run(command).exit_code == syntax_error_code("bash")
        assert session.run(f"echo $(echo {'a' * 1_000_000}) | wc -c").output.strip() == "1000001"
