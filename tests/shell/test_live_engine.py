"""What only a shell that lives on can give."""

import os
import signal
import threading

import pytest

from hermes_sdk import ConnectionLost
from hermes_sdk.shell.live import turn
from tests.support.machine import wait_until
from tests.support.processes import parent_of, running, unique_sleep
from tests.support.shells import LIVE

pytestmark = pytest.mark.parametrize("kind", LIVE)

STATE = """
shopt -s extglob
plain=$'one\\ntwo'; declare -A map=([a b]='c'); list=(1 '2 3'); declare -ri fixed=4; declare -n ref=plain
f() { case $1 in @(x|y)) echo "f $1";; esac; }
alias greet='echo hello'
set -o pipefail -u; umask 027; trap 'echo caught' USR1
"""
SHOW = """echo "$ref|${map[a b]}|${list[1]}|$fixed"
f x; greet; false | true; echo $? $(umask); kill -USR1 $$; :"""


@pytest.mark.parametrize("death", ["true", "exit 3", "kill -9 $$", "exec true", "sleep 30", "kill 0"])
def test_all_of_the_shells_state_outlives_its_process(run, death):
    run(STATE)
    run(death, 0.5 if "sleep" in death else 60)
    assert run(SHOW) == ("one\ntwo|c|2 3|4\nf x\nhello\n1 0027\ncaught\n", 0)


def test_a_function_behind_a_plain_command_is_checkpointed(run):
    run("bump() { COUNT=$((COUNT + 1)); }; alias again=bump")
    for command in ("bump", "again", "printf -v OTHER %s 5", "kill -9 $$"):
        run(command)
    assert run("echo $COUNT $OTHER") == ("2 5\n", 0)


def test_errexit_lasts_for_one_command(run):
    assert run("set -euo pipefail; echo a") == ("a\n", 0)
    assert run("false; echo b") == ("b\n", 0)


@pytest.mark.parametrize(
    "command",
    [
        "ulimit -n 64",
        "break",
        "continue 2",
        "return 1",
        "set -aCf",
        "IFS=x",
        "LC_ALL=C.UTF-8",
        "exec 3>/dev/null 9>/dev/null 16>&- 17>&- <&-",
        "unset -f $(compgen -A function) 2>/dev/null",
        "unset -v $(compgen -v | grep -v '^__\\|PATH') 2>/dev/null",
        "read() { :; }; printf() { :; }; eval() { :; }; cd() { :; }; alias builtin=false exec=false",
        "set -x; BASH_XTRACEFD=1; set +x",
        "trap - EXIT; trap true DEBUG RETURN ERR",
        "set -o posix",
        "wait",
    ],
)
def test_no_ordinary_setting_breaks_the_driver(run, command):
    run("kept=ü")
    run(command)
    assert run("echo ü", cwd="/") == ("ü\n", 0)
    assert run("env | grep -c __hermes")[0] == "0\n"


def test_descriptors_and_jobs_are_the_shells_own(run, machine):
    run("exec 3>log; sleep 100 &")
    assert run("echo kept >&3; kill $!; wait $! 2>/dev/null; echo $?")[0].endswith("143\n")
    assert (machine.work / "log").read_text() == "kept\n"
    assert run("ls /proc/self/fd")[0].split() == ["0", "1", "2", "3", "4"]


def test_commands_ignore_no_signal(run):
    assert run("sh -c 'kill -INT $$; echo ignored'")[1] == 130


def test_short_output_and_input_are_live(shell):
    reader, writer = os.pipe()
    heard = []

    def answer(data):
        heard.append(data)
        if b"".join(heard) == b"name?":
            os.write(writer, b"you\n")

    with open(reader, "rb") as stdin:
        assert (
            shell.execute("printf name?; read x; echo $x", stdin_data=stdin, on_output=answer)["exit_code"]
            == 0
        )
        os.close(writer)
    assert b"".join(heard) == b"name?you\n"


def test_a_command_that_reads_no_input_can_still_time_out(shell):
    assert shell.execute("sleep 30", 0.3, stdin_data=bytes(8_000_000))["timed_out"]
    assert shell.execute("cat")["output"] == ""


@pytest.mark.slow
def test_many_commands_each_get_their_own_output(run):
    assert all(run(f"echo {number}") == (f"{number}\n", 0) for number in range(600))


def test_a_chatty_job_cannot_damage_the_checkpoint(run):
    run("for i in {1..300}; do declare v$i=$i; done; (while :; do echo 'v1=wrong'; done) &")
    run("kill $!; kill -9 $$")
    assert run("echo $v1 $v300") == ("1 300\n", 0)


def test_a_callback_that_raises_stops_the_command(run):
    sleep = unique_sleep()
    with pytest.raises(ZeroDivisionError):
        run(f"kept=1; echo a; {sleep}", on_output=lambda data: 1 / 0)
    assert run("echo ok") == ("ok\n", 0)
    assert not running(sleep)


def test_a_worker_killed_between_commands_costs_no_command(run):
    worker = int(run("kept=1; echo $$")[0])
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{worker}"))
    assert run("echo $kept") == ("1\n", 0)


def test_a_connection_lost_in_a_command_is_an_error_and_the_state_comes_back(
    shell, run, machine, monkeypatch
):
    # The text-only pipeline outlives the supervisor, so only silence shows the loss.
    monkeypatch.setattr(turn, "STOP_SECONDS", 5)
    sleep = unique_sleep()
    supervisor = parent_of(int(run("kept=1; echo $PPID")[0]))
    killer = threading.Thread(target=lambda: (wait_until(lambda: running(sleep)), os.kill(supervisor, 9)))
    killer.start()
    with pytest.raises(ConnectionLost, match="may have run") as lost:
        run(f"echo once >> log; {sleep}", 5)
    assert lost.value.may_have_run
    result = shell.execute("echo $kept")
    assert result["output"] == "1\n" and "opened again" in result["notices"][0]
    assert (machine.work / "log").read_text() == "once\n"
    wait_until(lambda: not running(sleep))


def test_the_users_exit_trap_is_heard_and_costs_no_state(run):
    assert run("set -e; trap 'echo failed $?' EXIT; false") == ("failed 1\n", 1)
    assert run("trap 'echo bye $? >&2' EXIT; echo set") == ("set\n", 0)
    assert run("cd /usr; kept=1; exit 3") == ("bye 3\n", 3)
    assert run("echo $PWD $kept; exit") == ("/usr 1\n", 0)


def test_the_directory_is_the_real_one_whatever_pwd_says(shell, machine):
    assert shell.execute("PWD=/usr")["cwd"] == str(machine.work)
    result = shell.execute("mkdir a; cd a; mv ../a ../b")
    assert (result["cwd"], result["notices"]) == (f"{machine.work}/b", [])


@pytest.mark.parametrize("setting", ["set -o posix", "set -eu", "command() { :; }"])
def test_a_whole_checkpoint_neither_ends_the_shell_nor_warns_under_odd_settings(shell, setting):
    shell.execute(setting)
    first, second = (shell.execute("f() { :; }; echo $$") for _ in range(2))
    assert (second["output"], second["notices"]) == (first["output"], [])
