"""Policy that looks as if it were in force, and is not."""

import pytest

from hermes_core import CommandRefused, open_session
from tests.support.machine import write
from tests.support.settings import current


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"config.yaml": ""},
        {"config.yaml": "# terminal:\n#   backend: docker\n", ".env": "\n"},
        {"config.yaml": "terminal:\n  backend:\n"},
        {".env": "TERMINAL_ENV=\n"},
    ],
)
def test_a_strict_directory_that_pins_nothing_refuses_commands(machine, files):
    for name, text in {"strict": "", **files}.items():
        write(machine.managed / name, text)
    done, doctor = machine.hermes("run", "touch ran"), machine.hermes("doctor")
    assert (done.returncode, doctor.returncode) == (125, 1) and not (machine.work / "ran").exists()
    assert "pins anything" in done.stderr and "pins anything" in " ".join(doctor.stdout.split())


@pytest.mark.parametrize(
    "files", [{}, {"strict": "", ".env": "PROXY=p"}, {"strict": "", "config.yaml": "audit: {enabled: no}"}]
)
def test_one_pin_is_enough_and_without_strict_none_is_needed(machine, files):
    for name, text in files.items():
        write(machine.managed / name, text)
    assert current().problems == ()


def test_an_open_session_keeps_its_pins_when_a_strict_file_is_emptied(machine):
    write(machine.managed / "strict", "")
    path = write(machine.managed / "config.yaml", "approvals: {deny: ['touch *']}")
    with open_session() as session:
        path.write_text("")
        session.reload()
        with pytest.raises(CommandRefused):
            session.run("touch ran")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('"git push*\u2013force*"', "en dash"),
        ("git push \u2014force*", "em dash"),
        ("rm \u2011rf *", "non-breaking hyphen"),
        ("\u201cgit push*\u201d", "left double quotation mark"),
        ("git\u200b push*", "zero width space"),
        ("terra\u00adform *", "soft hyphen"),
        ("go test ./\u2026", "horizontal ellipsis"),
        ("ifcon\ufb01g *", "ligature fi"),
    ],
)
def test_a_deny_rule_from_a_word_processor_is_reported(machine, rule, cause):
    write(machine.home / "config.yaml", f"approvals:\n  deny:\n    - touch no\n    - {rule}\n")
    check, done = machine.hermes("config", "check"), machine.hermes("run", "touch no")
    assert check.returncode == 1 and cause in " ".join(check.stdout.split())
    assert done.returncode == 126 and cause in done.stderr


def test_under_strict_a_mangled_deny_rule_refuses_commands(machine):
    write(machine.managed / "config.yaml", "approvals: {deny: ['git push*\u2013force*']}")
    assert machine.hermes("run", "true").returncode == 0
    write(machine.managed / "strict", "")
    assert machine.hermes("run", "true").returncode == 125


@pytest.mark.parametrize("rule", ["cat *caf\u00e9*", "cat *Bob[\u2019]s*", "cat\u00a0*"])
def test_other_letters_and_a_character_in_brackets_match_and_are_not_reported(machine, rule):
    write(machine.home / "config.yaml", f"approvals: {{deny: ['{rule}']}}")
    done = machine.hermes("run", "cat Bob\u2019s-caf\u00e9")
    assert done.returncode == 126 and current().problems == ()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("command_allowlist: ['rm\u00a0-rf build']", "no-break space"),
        ("approvals:\ndeny: ['touch *']", "Did you mean approvals.deny?"),
    ],
)
def test_a_pasted_allowlist_or_lost_indentation_is_reported(machine, text, said):
    write(machine.home / "config.yaml", text)
    assert said in machine.hermes("run", "true").stderr
