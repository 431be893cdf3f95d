import pytest

from hermes_core.cli.shell.syntax import is_complete
from tests.support.doors import teardowns
from tests.support.machine import write
from tests.support.terminal import CTRL_C, CTRL_D, ENTER, UP, Terminal

pytestmark = pytest.mark.usefixtures("box")


@pytest.fixture
def terminal(machine, box):
    with Terminal(machine, "shell") as terminal:
        terminal.prompt()
        yield terminal


def test_the_prompt_shows_the_backend_the_directory_and_a_failure(terminal, machine):
    terminal.enter("mkdir d; cd d; X=kept; false")
    terminal.expect(f"box:{machine.work}/d [1] $")
    assert terminal.enter("printf $X; (exit 7)") == "kept\n"
    terminal.press(CTRL_D)
    assert terminal.wait() == 7
    assert teardowns(machine) == 1


@pytest.mark.slow
def test_an_unfinished_command_goes_on_in_the_next_line(terminal):
    assert (
        terminal.enter(f"for n in 1 2; do{ENTER}cat <<E{ENTER}line $n{ENTER}E{ENTER}done")
        == "line 1\nline 2\n"
    )
    assert terminal.enter(f"echo a\x1b{ENTER}echo b") == "a\nb\n"


@pytest.mark.slow
def test_output_is_live_and_ctrl_c_stops_only_the_command(terminal, machine):
    terminal.enter("X=kept")
    terminal.press(f"echo $((6 * 7))nd; sleep 600; touch late{ENTER}")
    terminal.expect("42nd")
    terminal.press(CTRL_C)
    terminal.prompt()
    terminal.expect("[130]")
    terminal.press(f"touch half-typed{CTRL_C}")
    terminal.prompt()
    assert terminal.enter("echo $X") == "kept\n"
    assert list(machine.work.iterdir()) == []


@pytest.mark.slow
def test_an_approval_is_asked_for(terminal, machine):
    for keys in (CTRL_C, f"n{ENTER}", f"o{ENTER}", f"s{ENTER}"):
        terminal.press(f"echo x >> risky{ENTER}")
        terminal.expect("it says risky")
        terminal.press(keys)
        terminal.prompt()
    terminal.enter("echo x >> risky")
    assert (machine.work / "risky").read_text() == "x\n" * 3


@pytest.mark.slow
def test_reload_reads_the_files_again(terminal, machine):
    assert terminal.enter('echo "<$NEW>"') == "<>\n"
    write(machine.home / "config.yaml", "terminal: {backend: box, env_passthrough: [NEW]}")
    write(machine.home / ".env", "NEW=1")
    assert "Reloaded" in terminal.enter("/reload")
    assert terminal.enter('/bin/echo "<$NEW>"') == "<1>\n"


@pytest.mark.slow
def test_history_outlives_the_shell_and_keeps_no_credential(machine):
    write(machine.home / ".env", "BOX_TOKEN=canary-123456")
    with Terminal(machine, "shell") as terminal:
        terminal.prompt()
        for line in (": canary-123456", "echo $((6 * 7))", " : unsaved"):
            terminal.enter(line)
    (history,) = (machine.home / "terminal").glob("shell_history*")
    assert history.stat().st_mode & 0o777 == 0o600
    assert "canary" not in history.read_text() and "unsaved" not in history.read_text()
    with Terminal(machine, "shell") as terminal:
        terminal.prompt()
        terminal.press("echo")
        terminal.expect("6 * 7")  # the suggestion, which shows that the history has loaded
        assert terminal.enter(UP) == "42\n"


@pytest.mark.slow
def test_closing_the_window_cleans_up(machine):
    with Terminal(machine, "shell") as terminal:
        terminal.prompt()
        terminal.press(f"echo $((6 * 7))nd; sleep 600{ENTER}")
        terminal.expect("42nd")
    assert teardowns(machine) == 1


def test_piped_commands_run_until_one_is_refused(machine):
    script = "\ufeffif true; then\r\n  echo $BACKEND\r\nfi\r\ntouch risky\r\necho never\r\n"
    done = machine.hermes("shell", input=script)
    assert (done.returncode, done.stdout) == (126, "box\n")
    assert machine.hermes("shell", input="exit 9\necho never").returncode == 9


@pytest.mark.parametrize(
    "text", ["echo 'a", "a |", "a &&", "if a; then", "cat <<E\nx", "echo $(a", "a \\", "f() {"]
)
def test_unfinished_commands(text):
    assert not is_complete(text)


@pytest.mark.parametrize("text", ["", "a &", "echo \\\\", "a # it's \\", "cat <<E\nit's\nE", "fi", "ls !(a)"])
def test_finished_commands(text):
    assert is_complete(text)


def test_checking_a_command_runs_none_of_it(machine):
    is_complete("set +n\ntouch a; echo $(touch b) > c")
    assert list(machine.work.iterdir()) == []
