"""A session's terminals: typing is no way round policy or the audit log, and the screen is true.

The denied command is a harmless `touch denied`, and the one that asks removes the test's own directory.
"""

import asyncio
import json
import os
import signal
import sys

import pytest

from hermes_core import CommandRefused, InputError, open_async_session, open_session
from hermes_core.policy.masking import MASKED
from hermes_core.sessions.calls.screen import Screen
from hermes_core.sessions.calls.typist import HIDDEN
from hermes_sdk.jobs import directory
from hermes_sdk.jobs.line import Size
from tests.support.machine import wait_until, write
from tests.support.processes import alive, name_of, parent_of

BASH = "HISTFILE= INPUTRC=/dev/null PS1='me@token:~$ ' bash --norc"
PYTHON = f"{sys.executable} -I -S"
SECRET = "sk-0123456789abcdef"
UP, LEFT = "\x1b[A", "\x1b[D"


@pytest.fixture
def session(machine):
    write(machine.home / "config.yaml", "audit: {enabled: true}\napprovals: {deny: ['touch denied*']}")
    write(machine.home / ".env", f"MY_API_KEY={SECRET}")
    (machine.work / "scrap").mkdir()
    with open_session() as session:
        yield session
    assert not list(machine.work.glob("denied*"))


def typed_lines(machine):
    lines = map(json.loads, (machine.home / "logs" / "audit.jsonl").read_text().splitlines())
    return [(line["command"], line["verdict"]) for line in lines if line.get("operation") == "type"]


def start(session, command, **options):
    job = session.jobs.start(command, **(options or {"tty": True})).id
    assert session.jobs.wait(job, 60, until="input").waiting_for_input
    return job


def type_in(session, job, *pieces, **options):
    for piece in pieces:
        session.jobs.write(job, piece, **options)
        assert session.jobs.wait(job, 60, until="input").waiting_for_input


@pytest.mark.slow
@pytest.mark.parametrize(
    "pieces",
    [
        ["touch denied\n"],
        [*"touch denied\r"],
        ["true\ntouch denied\n"],
        ["touch dx\x7fenied\n"],
        ["echo \x15touch denied\n"],
        ["echo 'a\x03", "touch denied\n"],
        ["touch \\\n", "denied\n"],
        ["touch den", "ied\x0f"],
        ["\x1b[200~touch denied\x1b[201~\n"],
        [f"touch dened{LEFT}{LEFT}i\n"],
        ["#touch denied\n", f"{UP}\x01\x1b[3~", "\n"],
        [f"#{'x' * 70}; true; touch denied; true {'y' * 90}\x01\x1b[3~\n"],
        ["stty -echo\n", "touch denied\n"],
        ["stty -echo\n", f"touch dened{LEFT}{LEFT}i\n"],
        ["read -rn1 x\n", "q", "touch denied\n"],
        [f"{PYTHON} -c 'import sys; sys.stdin.read()'\n", "q\4\4", "touch denied\n"],
        ["read -r x\n", "it's\n", "touch \\\n", "denied\n"],
        [f"{PYTHON} -c 'input()'\n", "for python\ntouch denied\n"],
        [f"{PYTHON} -c 'import os, tty; tty.setcbreak(0); os.read(0, 1)'\n", "q", "touch denied\n"],
    ],
    ids=repr,
)
def test_the_deny_list_holds_however_a_line_is_typed(session, pieces):
    job = start(session, BASH)
    type_in(session, job, *pieces[:-1])
    with pytest.raises(CommandRefused, match="is denied"):
        session.jobs.write(job, pieces[-1], approve=lambda request: True)
    if "for python" in pieces[-1]:
        type_in(session, job, "\n")
    type_in(session, job, "\3", "echo $((6 * 7))\n")
    assert "42" in session.jobs.screen(job)


def test_a_line_that_is_typed_ahead_of_a_shell_is_judged(session):
    job = session.jobs.start("sleep 600; sh", tty=True).id
    with pytest.raises(CommandRefused):
        session.jobs.write(job, "touch denied\n")
    with pytest.raises(CommandRefused, match="the screen does not show it"):
        session.jobs.write(job, f"{UP}\n")


def test_closing_a_shells_pipe_does_not_run_a_denied_last_line(session):
    job = start(session, "sh", stdin=True)
    type_in(session, job, "touch ", "denied")
    for call in (lambda: session.jobs.close_input(job), lambda: session.jobs.write(job, "\n")):
        with pytest.raises(CommandRefused) as refusal:
            call()
        assert "still on the line" in refusal.value.hint


@pytest.mark.slow
def test_a_keeper_that_is_stopped_before_its_shell_does_not_run_a_denied_last_line(session, machine):
    job = start(session, "sh", stdin=True)
    type_in(session, job, "echo $$ >pid\n", "touch denied")
    keeper = shell = int((machine.work / "pid").read_text())
    while name_of(keeper) != "perl":
        keeper = parent_of(keeper)
    os.kill(keeper, signal.SIGTERM)
    wait_until(lambda: not alive(shell))
    assert not (machine.work / "denied").exists()


def test_a_typed_line_is_asked_about_and_audited_where_the_shell_is(session, machine):
    job, asked = start(session, BASH), []
    type_in(session, job, "cd scrap\n", "rm -r ")
    ((line, verdict),) = session.jobs.explain(job, "../scrap\n")
    assert (line, verdict.decision) == ("rm -r ../scrap", "ask")
    with pytest.raises(CommandRefused, match="nobody to ask"):
        session.jobs.write(job, "../scrap\n")
    assert (machine.work / "scrap").exists()
    type_in(session, job, "../scrap\n", approve=lambda request: asked.append(request) or True)
    assert [(request.command, request.cwd) for request in asked] == [(line, str(machine.work / "scrap"))]
    assert not (machine.work / "scrap").exists()
    assert typed_lines(machine) == [("cd scrap", "allowed"), (line, "refused"), (line, "approved")]


def test_what_another_program_reads_is_audited_and_not_judged(session, machine):
    job = start(session, "cat")
    type_in(session, job, f"touch denied\nrm -r {SECRET}\n", "x" * 5000 + "\n")
    first, second = typed_lines(machine)
    assert first == ("touch denied\nrm -r ********", "allowed")
    assert second[0].endswith("x [and 904 more characters]")
    type_in(session, job, "a\tb\n" * 3)
    assert typed_lines(machine)[2:] == [("a\tb\na\tb\na\tb", "allowed")]
    job = start(session, BASH)
    type_in(session, job, "cat\n", "touch denied\n")


@pytest.mark.parametrize(
    "asking",
    [
        "read -rs x",
        f"{PYTHON} -c 'import getpass; getpass.getpass(\"Say it \")'",
        f"{PYTHON} -c 'import sys, tty; tty.setcbreak(0); input(\"Passphrase: \")'",
    ],
    ids=["shell", "getpass", "its own prompt"],
)
def test_a_password_stays_out_of_the_log(session, machine, asking):
    job = start(session, BASH)
    type_in(session, job, f"{asking}\n", "open's", "esame\n", "true\n")
    assert [line for line, _ in typed_lines(machine)] == [asking, HIDDEN, "true"]
    assert "esame" not in (machine.home / "logs" / "audit.jsonl").read_text()


def test_a_credential_is_masked_in_every_view_of_a_terminal(session):
    job = start(session, f"echo key {SECRET}; printf s; read -r _", tty=True, size=(5, 12))
    output = session.jobs.read(job)
    assert (output.text, output.notices) == ("key ********\r\ns", (MASKED,))
    assert session.jobs.read_bytes(job) == (output.text.encode(), output.next_offset)
    assert session.jobs.screen(job) == "key ********\ns"
    assert session.jobs.wait(job, 60, pattern="key .{6}").matched == "key ******"


def test_a_read_steps_over_what_a_full_log_dropped(session, monkeypatch):
    monkeypatch.setattr(directory, "LONGEST_LOG", 512_000)
    job = start(session, "head -c 4000000 /dev/zero | tr '\\0' x; printf '\\nend'; read -r _")
    first = session.jobs.read(job)
    second = session.jobs.read(job, first.next_offset, 2_000_000)
    assert first.text == "x" * 512_000 and "dropped" in second.notices[0]
    assert second.text == "x" * (directory.TAIL - 5) + "\r\nend"
    assert session.jobs.screen(job).endswith("xxx\nend")


def test_the_screen_shows_a_full_screen_program_and_then_what_it_covered(session, machine):
    program = """
        import curses
        def main(window):
            key = 0
            while key != ord("q"):
                window.erase(); window.box(); window.addstr(1, 2, "%d by %d" % window.getmaxyx())
                key = window.getch()
        curses.wrapper(main)
    """
    write(machine.work / "box.py", program)
    job = start(session, f"echo before; {PYTHON} box.py; echo after", tty=True, size=(3, 12))
    assert session.jobs.screen(job) == "┌──────────┐\n│ 3 by 12  │\n└──────────┘"
    session.jobs.resize(job, 4, 13)
    session.jobs.wait(job, 60, until="input")
    assert session.jobs.screen(job) == "┌───────────┐\n│ 4 by 13   │\n│           │\n└───────────┘"
    session.jobs.write(job, "q")
    assert session.jobs.wait(job, 60).exit_code == 0
    assert session.jobs.screen(job) == "before\nafter"
    with pytest.raises(InputError, match="no terminal"):
        session.jobs.screen(session.jobs.start("true").id)


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("a\x1b[>4;2m\x1b[?4m\x1b[>c\x1bPzz\x1b\\\x1b[0%m\x1b]11;?\a\x1b[38:5:1m\x1b[2 q\x1b[?1$pb", "ab"),
        ("1\r\n2\r\n3\x1b[S", "2\n3"),
        ("1\r\n\r\n3\x1b[S", "\n3"),
        ("1\r\n2\r\n3\x1b[T", "\n1\n2"),
        ("-\x1b[4b", "-----"),
        ("a\x1b[sbc\x1b[uX\x1b[uY", "aYc"),
        ("\x1b[1;2;3;4A\x1b[9J\x1b[7Kok", "ok"),
        ("日本 é\r\n50%\r99%", "日本 é\n99%"),
    ],
)
@pytest.mark.parametrize("step", [1, 1000])
def test_the_screen_follows_xterm_wherever_the_output_is_split(output, shown, step):
    data = output.encode()
    screen = Screen(lambda at, limit: (data[at : at + limit], at + limit), [(0, Size(3, 10))])
    for end in range(0, len(data), step):
        screen.text(end)
    assert screen.text(len(data)) == shown


def test_the_screen_reads_a_bounded_part_of_endless_output():
    asked = []

    def read(offset, limit):
        asked.append(limit)
        return b"\0" * (limit - 3) + b"end", offset + limit

    assert Screen(read, [(0, Size(3, 10))]).text(10**12) == "end"
    assert sum(asked) < 1_000_000


def test_an_async_session_talks_to_a_job(machine):
    async def talk():
        async with open_async_session() as session:
            job = await session.jobs.start("read -r x; echo $((x * 7))", tty=True)
            await session.jobs.write(job.id, "6\n")
            await session.jobs.wait(job.id, 60)
            return await session.jobs.screen(job.id)

    assert asyncio.run(talk()) == "6\n42"
