"""What a model gets from a job that it talks to."""

import pytest

from hermes_core import open_session
from hermes_core.tools import Tools
from hermes_sdk import InputError


@pytest.fixture
def tools(machine):
    with open_session() as session:
        yield Tools(session, 100)


def talking_to(tools, command):
    id = tools.job_start(command, tty=True).id
    assert tools.job_output(id, wait=50).waiting_for_input
    return id


def test_input_gives_only_what_has_not_been_seen(tools):
    id = talking_to(tools, 'echo hello; while read -r -p "> " line; do echo "got $line"; done')
    assert tools.job_input(id, "a\n", 50).output == "a\ngot a\n> "
    assert tools.job_input(id, "", 50).output == ""
    last = tools.job_input(id, "\x04", 50)
    assert (last.running, last.exit_code) == (False, 0)
    with pytest.raises(InputError):
        tools.job_input(id, "late\n")


def test_a_missing_newline_is_pointed_out(tools):
    id = talking_to(tools, "read -r -e line")
    assert "Enter has not been pressed" in tools.job_input(id, "y", 50).notices[0]


def test_a_busy_program_gives_its_output_so_far_and_ctrl_c_stops_it(tools):
    id = talking_to(tools, """read -r _; exec perl -e 'print "working\n"; sleep 600'""")
    busy = tools.job_input(id, "\n", 0.1)
    assert busy.running and not busy.waiting_for_input
    assert tools.job_output(id, pattern="working", wait=50).matched == "working"
    assert tools.job_output(id, pattern="never", wait=0.1).matched is None
    assert tools.job_input(id, "\x03", 50).exit_code == 130


def test_a_long_answer_ends_with_the_prompt_and_says_where_the_rest_is(tools):
    id = talking_to(tools, 'read -r _; seq 1000; read -r -p "More? " _')
    answer = tools.job_input(id, "\n", 50)
    assert answer.output.endswith("999\n1000\nMore? ") and not answer.more_output
    assert "Bytes 0 to" in answer.notices[0]


def test_a_wait_for_output_ends_with_the_first_that_is_new(tools, machine):
    id = tools.job_start("printf one; until [ -e go ]; do sleep 0.05; done; printf two; sleep 600").id
    first = tools.job_output(id, until="output", wait=50)
    (machine.work / "go").touch()
    second = tools.job_output(id, first.next_offset, until="output", wait=50)
    assert (first.output, second.output, second.running) == ("one", "two", True)


def test_pages_cut_no_escape_and_redrawn_lines_fill_none(tools):
    frames = r"for n in $(seq 100); do printf '\r\033[K%d%%' $n; done; echo"
    id = tools.job_start(rf"{frames}; for n in $(seq 100); do printf '\033[38;5;20m%d\033[0m\n' $n; done").id
    pages = [tools.job_output(id, wait=50)]
    while pages[-1].more_output:
        pages.append(tools.job_output(id, pages[-1].next_offset))
    assert "".join(page.output for page in pages).split() == ["100%", *map(str, range(1, 101))]
    assert len(pages) < 8 and all(len(page.output) <= 100 for page in pages)


def test_what_cannot_work_is_refused(tools):
    id = tools.job_start("sleep 600").id
    for mistake in (
        lambda: tools.job_input(id, "y\n"),
        lambda: tools.job_screen(id),
        lambda: tools.job_output(id, pattern="("),
        lambda: tools.job_output(id, wait=51),
        lambda: tools.job_input("job-0", "y\n"),
    ):
        with pytest.raises(InputError):
            mistake()
