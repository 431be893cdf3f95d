"""Output as a person would see it."""

import pyte
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hermes_core import open_session
from hermes_core.tools import Tools
from hermes_core.tools.text import as_seen, unfinished_escape
from tests.support.machine import write

PROGRESS = (
    r"for n in $(seq 100); do printf '\r\033[K\033[32m%d%%\033[0m of the way' $n; done; echo; echo done"
)


@pytest.mark.parametrize(
    ("printed", "seen"),
    [
        ("plain\ttext é\0\n\n", "plain\ttext é\0\n\n"),
        ("\x1b[1;31mred\x1b(B\x1b[m\x07\r\n", "red\n"),
        ("10%\r50%\r100%\r\r\nnext", "100%\nnext"),
        ("working\rdone\x1b[K\n", "done\n"),
        ("wait |\b/\b-\b \bok\n", "wait ok\n"),
        ("B\bBo\bol\bld\bd _\bu", "Bold u"),
        ("a: 1\nb: 1\n\x1b[2A\x1b[2Ka: 2\n\x1b[2Kb: 2\n", "a: 2\nb: 2\n"),
        ("kept\nold\nold\x1b[1F\x1b[Jnew\n", "kept\nnew\n"),
        ("\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\\n", "link\n"),
        ("\x1b[?2004h\x1b[?25l>>> \x1b[?25h", ">>> "),
        ("first\n\x1b[H\x1b[2Jsecond\x1b[3;1Hthird", "first\nsecond\nthird"),
        ("a\x1b7 10%\x1b8 99%", "a 99%"),
        ("\x1b]never ended\nbut the rest stays", "never ended\nbut the rest stays"),
        ("cut short \x1b[3", "cut short "),
    ],
)
def test_escapes_and_redraws_leave_what_a_terminal_shows(printed, seen):
    assert as_seen(printed) == seen


PIECES = [
    "ab",
    "x",
    "\r",
    "\r\n",
    "\b",
    *(f"\x1b[{code}" for code in ["K", "1K", "2K", "A", "2A", "2C", "D", "3G", "J", "P", "@", "2X", "1m"]),
]


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_it_agrees_with_a_terminal_emulator(printed):
    screen = pyte.Screen(100, 40)
    pyte.Stream(screen).feed(printed)

    def trimmed(lines):
        return "\n".join(line.rstrip() for line in lines).rstrip("\n")

    assert trimmed(as_seen(printed).split("\n")) == trimmed(screen.display)


def test_long_lines_and_many_lines_stay_whole_and_a_few_bytes_cannot_make_many():
    text = "".join(f"{number} {'x' * 400}\n" for number in range(1000))
    assert as_seen(f"old\r{text}") == text
    assert len(as_seen("\x1b[99999C\x1b[99999B\x1b[99999@x" * 10)) < 4000


def test_half_an_escape_is_recognised():
    halves = [unfinished_escape(f"text{end}") for end in ("\x1b", "\x1b[3", "\x1b]0;ti", "\x1b[3m", "")]
    assert halves == ["\x1b", "\x1b[3", "\x1b]0;ti", "", ""]


def test_a_progress_line_is_one_line_for_a_model_and_exact_for_python():
    with open_session() as session:
        exact = session.run(PROGRESS).output
        assert exact.count("\r\x1b[K") == 100
        result = Tools(session, 100).terminal(PROGRESS)
        assert (result.output, result.truncated) == ("100% of the way\ndone\n", False)
        assert Tools(session, raw_output=True).terminal(PROGRESS).output == exact


@pytest.mark.parametrize("sessions_limit", [1000, 1_000_000])
def test_long_output_keeps_its_ends_and_counts_all_that_is_left_out(machine, sessions_limit):
    write(machine.home / "config.yaml", f"terminal: {{max_output_bytes: {sessions_limit}}}")
    with open_session() as session:
        result = Tools(session, 100).terminal("seq 10000")
    whole = "".join(f"{number}\n" for number in range(1, 10001))
    assert result.output == f"{whole[:50]}\n[... {len(whole) - 100} bytes omitted ...]\n{whole[-50:]}"
    assert (result.truncated, result.total_bytes) == (True, len(whole))


def test_a_credential_that_a_colour_had_split_is_masked(machine):
    write(machine.home / ".env", "OPENAI_API_KEY=sk-first0123second4567\n")
    with open_session() as session:
        output = Tools(session).terminal(f"grep --color=always first {machine.home}/.env").output
    assert output.startswith("OPENAI_API_KEY=") and "second4567" not in output
