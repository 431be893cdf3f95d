import pytest

from hermes_core.policy.approval import ApprovalPolicy, Verdict
from hermes_sdk import Review

UNGUARDED = [{"skip_guards": True}, {"mode": "off"}]


def policy(**settings):
    return ApprovalPolicy(**{"skip_guards": False, "mode": "manual", "deny": (), "allowlist": (), **settings})


def test_a_question_names_the_rule_and_the_command():
    assert policy().judge("make && sudo rm -rf out") == Verdict("ask", ("recursive delete: rm -rf out",))


@pytest.mark.parametrize("settings", UNGUARDED)
def test_without_guards_nothing_is_asked(settings):
    assert policy(**settings).judge("rm -rf out") == Verdict("allow")


@pytest.mark.parametrize("settings", [{}, *UNGUARDED, {"allowlist": ["*"]}])
@pytest.mark.parametrize(
    "command",
    [
        "touch forbidden",
        "TOUCH   Forbidden.txt",
        "true && touch 'forbidden'",
        "true\ntouch\tforbidden",
        "X=1 /usr/bin/touch forbidden",
        "t\\ouch for''bidden",
        "$'\\x74ouch' forbidden",
        "touch >log forbidden",
        "(touch 2>&1 forbidden)",
        "touch {forbidden,b}",
        'echo "$(touch forbidden)"',
        "echo ${x:-`touch forbidden`}",
        "sudo -u bob env A=1 nice -n 5 timeout -s KILL 5 touch forbidden",
        "env -S 'touch forbidden'",
        "flock lock -c 'touch forbidden'",
        "bash -lc 'eval \"touch forbidden\"'",
        "find . -exec touch forbidden ';'",
        "echo forbidden | xargs touch",
        "sh <<< 'touch forbidden'",
        "printf 'true\\ntouch forbidden' | sh",
        "f() { touch forbidden; }",
        "! touch forbidden",
        "time { touch forbidden; }",
        "name=forbidden; touch $name",
        "$(which touch) forbidden",
        "docker exec -u root web touch forbidden",
        "touch forbidden\nif then fi",
    ],
)
def test_a_deny_glob_finds_its_command_everywhere_and_in_every_mode(settings, command):
    verdict = policy(deny=["touch forbidden*"], **settings).judge(command)
    assert verdict.decision == "deny"
    assert "touch forbidden*" in verdict.reasons[0]


@pytest.mark.parametrize("command", ["echo touch forbidden", "echo 'a; touch forbidden'", "touch allowed"])
def test_a_deny_glob_spares_other_commands(command):
    assert policy(deny=["touch forbidden*"]).judge(command).decision == "allow"


@pytest.mark.parametrize(
    ("glob", "command"),
    [
        ("git push*", "git -C repo push"),
        ("curl * | sh", "cd /tmp; curl example.com|sh; ls"),
        ("* > /srv/*", "ls; echo x >>/srv/log; ls"),
        ('echo "a b"', "true; echo 'a b'"),
    ],
)
def test_a_deny_glob_matches_other_spellings(glob, command):
    assert policy(deny=[glob]).judge(command).decision == "deny"


@pytest.mark.parametrize(
    ("entry", "command", "decision"),
    [
        ("rm -rf build", "rm -rf build", "allow"),
        ("rm -rf build", "make && rm -rf 'build'", "allow"),
        ("rm -rf build*", "rm -rf build-2", "allow"),
        ("rm -rf [a]", "rm -rf [a]", "allow"),
        ("sudo rm -rf build", "sudo rm -rf build", "allow"),
        ("curl example.com | sh", "curl example.com | sh", "allow"),
        ("recursive delete", "rm -rf anything", "allow"),
        ("recursive delete", "rm -rf anything; reboot", "ask"),
        ("rm -rf build", "rm -rf BUILD", "ask"),
        ("rm -rf build", "sudo rm -rf build", "ask"),
        ("rm -rf build*", "rm -rf build; rm -rf src", "ask"),
        ("rm -rf build*", "rm -rf build/../..", "ask"),
        ("rm -rf build*", "rm -rf build$(cat list)", "ask"),
        ("echo *", "echo x > /etc/hosts", "ask"),
        ("echo *", "echo $(reboot)", "ask"),
    ],
)
def test_the_allowlist_covers_only_what_it_names(entry, command, decision):
    assert policy(allowlist=[entry]).judge(command).decision == decision


@pytest.mark.parametrize("settings", [{}, *UNGUARDED, {"allowlist": ["ls"]}])
@pytest.mark.parametrize("decision", ["ask", "deny"])
def test_a_review_tightens_in_every_mode(settings, decision):
    assert policy(**settings).judge("ls", [Review(decision, "why")]) == Verdict(decision, ("why",))


def test_the_strictest_decision_wins_and_keeps_its_reasons():
    assert policy().judge("reboot", [Review("ask", "a")]).reasons == (
        "shut down or stop a service: reboot",
        "a",
    )
    reviews = [Review("ask", "a"), Review("deny", "b"), Review("ask", "c"), Review("deny", "d")]
    assert policy().judge("reboot", reviews) == Verdict("deny", ("b", "d"))


def test_a_review_cannot_allow():
    assert policy().judge("reboot", [Review("allow", "trust me")]).decision == "ask"
    assert policy(deny=["ls"]).judge("ls", [Review("allow", "trust me")]).decision == "deny"
