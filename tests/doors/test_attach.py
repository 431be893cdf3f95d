"""`hermes run --tty` and `/tty`, in a real pseudo-terminal."""

import re
import signal
import subprocess
import termios
import urllib.request

import pytest

from tests.support.machine import HERMES, wait_until, write
from tests.support.ports import unused_port
from tests.support.processes import alive
from tests.support.terminal import CTRL_C, CTRL_D, ENTER, Terminal

SHELL = "PS1='in''side> ' exec bash --norc --noprofile -i"


def is_raw(terminal):
    return not termios.tcgetattr(terminal.master)[3] & termios.ICANON


def test_a_program_gets_keys_the_size_each_new_size_and_ctrl_c(machine):
    with Terminal(machine, "run", "--tty", SHELL) as terminal:
        terminal.expect("inside> ")
        assert is_raw(terminal)
        terminal.press(f"stty size; until [ \"$(stty size)\" = '30 100' ]; do sleep .05; done{ENTER}")
        terminal.expect("50 250")
        termios.tcsetwinsize(terminal.master, (30, 100))
        terminal.expect("inside> ")
        terminal.press(f"sh -c 'echo a$((1+1)); exec sleep 100'{ENTER}")
        terminal.expect("a2")
        terminal.press(CTRL_C)
        terminal.expect("inside> ")
        terminal.press(f"exit{ENTER}")
        assert terminal.wait() == 130
        assert not is_raw(terminal)


def test_an_editor_saves_what_was_typed(machine):
    with Terminal(machine, "run", "--tty", "busybox vi note") as terminal:
        terminal.expect("- note")
        terminal.press("ityped\x1b")
        terminal.expect("- note [Modified]")
        terminal.press(f":wq{ENTER}")
        assert terminal.wait() == 0
    assert (machine.work / "note").read_text() == "typed\n"


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT])
def test_the_terminal_is_restored_and_the_program_ended_after_a_signal(machine, ending):
    program = r"echo $$ >pid; printf '\033[?1049h\033[?25lfull screen'; exec sleep 100"
    with Terminal(machine, "run", "--tty", program) as terminal:
        terminal.expect("full screen")
        terminal.process.send_signal(ending)
        assert terminal.wait() == 128 + ending
        assert not is_raw(terminal)
        assert "\x1b[?1049l" in terminal.raw and "\x1b[?25h" in terminal.raw
    assert not alive(int((machine.work / "pid").read_text()))


@pytest.mark.slow
def test_a_timeout_stops_it(machine):
    with Terminal(machine, "run", "--tty", "--timeout", "0.5", "sleep 100") as terminal:
        assert terminal.wait() == 124 and "timed out" in terminal.text
        assert not is_raw(terminal)


@pytest.mark.slow
def test_a_typed_line_meets_the_deny_list_and_approvals(machine, box):
    write(machine.home / "config.yaml", "terminal: {backend: box}\napprovals: {deny: ['touch forbidden*']}")
    with Terminal(machine, "run", "--tty", SHELL) as terminal:
        terminal.expect("inside> ")
        terminal.press(f"touch forbidden{ENTER}")
        terminal.expect("No approval can allow it.")
        wait_until(lambda: is_raw(terminal))
        terminal.press(CTRL_C)
        terminal.expect("inside> ")
        terminal.press(f"echo risky$((1+1)){ENTER}")
        terminal.expect("Run it?")
        terminal.press(f"o{ENTER}")
        terminal.expect("risky2")
        terminal.expect("inside> ")
        terminal.press(CTRL_D)
        assert terminal.wait() == 0
    assert not (machine.work / "forbidden").exists()


@pytest.mark.slow
def test_piped_input_is_typed_and_all_output_arrives(machine):
    program = "read -r word; test -t 0 && echo got $word; seq 200000 | tail -n +2; cat; exit 3"
    done = subprocess.run([*HERMES, "run", "--tty", program], input=b"this\n", capture_output=True)
    assert (done.returncode, done.stderr) == (3, b"")
    assert b"got this\r\n" in done.stdout and done.stdout.endswith(b"199999\r\n200000\r\n")


def test_json_and_a_terminal_exclude_each_other(machine):
    done = machine.hermes("run", "--tty", "--json", "touch ran")
    assert done.returncode == 125 and "Leave out" in done.stderr and not (machine.work / "ran").exists()


@pytest.mark.slow
def test_the_prompt_gives_one_command_a_terminal_with_the_shells_state(machine):
    with Terminal(machine, "shell") as terminal:
        terminal.prompt()
        terminal.enter("name=you")
        terminal.press(f'/tty read -p "who$name? " answer; exit $answer{ENTER}')
        terminal.expect("whoyou? ")
        terminal.press(f"7{ENTER}")
        terminal.expect("[7]")
        assert "/tty needs a command" in terminal.enter("/tty")


@pytest.mark.slow
def test_an_exposed_port_is_named_and_served(machine, box):
    server = "import http.server as s; h = s.HTTPServer(('127.0.0.1', %s), s.SimpleHTTPRequestHandler)"
    write(machine.work / "page", "served")
    with unused_port() as port:
        program = f"python3 -c \"{server % port}; print('up' * 2); h.handle_request()\""
        with Terminal(machine, "run", "--expose", str(port), program) as terminal:
            terminal.expect("upup")
            url = re.search(r"is at (\S+)", terminal.text)[1]
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert opener.open(f"{url}/page", timeout=60).read() == b"served"
            assert terminal.wait() == 0
