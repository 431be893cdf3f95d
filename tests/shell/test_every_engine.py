"""What holds on the live and on the one-shot engine, over every transport."""

import hashlib
import io
import os
import random
import threading

import pytest

from hermes_sdk import BackendError, FileError, InputError
from tests.support.machine import wait_until
from tests.support.processes import running, unique_sleep
from tests.support.shells import LIVE, ONE_SHOT, make_environment, syntax_error_code

pytestmark = pytest.mark.parametrize("kind", LIVE + ONE_SHOT)

AWKWARD = "a 'b' \"c\" \\n $d `e` ü\n\ndeclare -x FAKE=1\nexport FAKE=1\t\x01"


@pytest.mark.parametrize(
    ("command", "output", "code"),
    [
        ("exit 3", "", 3),
        ("exit 124", "", 124),
        ("set -e; false; echo no", "", 1),
        ("exec >/dev/null", "", 0),
        ("exec echo replaced", "replaced\n", 0),
        ("kill -9 $$", "", 137),
        ("kill -TERM $$", "", 143),
        ("if then fi", None, None),
        ('echo "abc', None, None),
        ("-x 2>/dev/null", "", 127),
    ],
)
def test_the_shell_survives_with_its_state(run, kind, machine, command, output, code):
    run("mkdir 'a b' && cd 'a b' && export KEPT=yes")
    result = run(command)
    assert output is None or result[0] == output
    assert result[1] == (syntax_error_code(kind) if code is None else code)
    assert run('false; echo "$PWD $KEPT"') == (f"{machine.work}/a b yes\n", 0)


def test_any_value_is_carried_and_an_unset_variable_stays_unset(run):
    run('export VALUE="$(cat)"; unset HOME; exit 1', stdin_data=AWKWARD)
    assert run('printf %s "$VALUE|${HOME-unset}|${FAKE-unset}"') == (f"{AWKWARD}|unset|unset", 0)


def test_the_last_status_is_carried_past_housekeeping(shell, run):
    run("(exit 7)")
    shell.execute("(exit 9)", internal=True)
    assert run("echo $?") == ("7\n", 0)


def test_bytes_arrive_exactly_and_in_order(shell):
    pieces = []
    command = r"printf 'a\377b\000c\r\n\036'; printf '\344\275' >&2; sleep 0.1; printf '\240' >/dev/stdout"
    result = shell.execute(command, on_output=pieces.append)
    assert b"".join(pieces) == b"a\xffb\0c\r\n\x1e\xe4\xbd\xa0"
    assert result["output"] == "a\ufffdb\0c\r\n\x1e你"


def test_a_heredoc_with_no_final_newline_is_exact(run, machine):
    assert run("cat > f <<'EOF'\n\ta $b\nEOF") == ("", 0)
    assert (machine.work / "f").read_bytes() == b"\ta $b\n"


@pytest.mark.slow
def test_a_command_of_a_megabyte_runs(run):
    assert run(f"x='{'é' * 500_000}'; printf %s \"$x\" | wc -c")[0].strip() == "1000000"


def test_input_is_empty_unless_given(run, machine):
    assert run("cat; read x; echo rc=$?") == ("rc=1\n", 0)
    data = random.Random(1).randbytes(2_500_000)
    assert run("cat > copy", stdin_data=io.BytesIO(data)) == ("", 0)
    assert hashlib.sha256((machine.work / "copy").read_bytes()).digest() == hashlib.sha256(data).digest()
    assert run("echo unread", stdin_data=data[:200_000]) == ("unread\n", 0)
    assert run("cat", stdin_data="") == ("", 0)


def test_input_that_cannot_be_read_is_never_taken_for_the_whole(run, machine):
    class Failing(io.RawIOBase):
        pieces = [b"half"]

        def read(self, size=-1):
            if self.pieces:
                return self.pieces.pop()
            raise OSError("bad disk")

    with pytest.raises(FileError, match="bad disk"):
        run("cat >/dev/null && touch done", stdin_data=Failing())
    assert run("echo ok") == ("ok\n", 0)
    assert not (machine.work / "done").exists()


def test_long_output_keeps_its_head_and_tail(shell):
    result = shell.execute("echo HEAD; yes | head -c 3000000; echo TAIL; exit 3", max_output=1000)
    assert result["output"].startswith("HEAD\ny\n") and result["output"].endswith("y\nTAIL\n")
    assert "[... 2999010 bytes omitted ...]" in result["output"]
    assert (result["truncated"], result["total_bytes"], result["exit_code"]) == (True, 3_000_010, 3)


def test_a_background_job_lives_on_unheard_until_clean_up(shell, run, machine):
    sleep = unique_sleep()
    talker = "(until [ -e go ]; do sleep 0.02; done; yes | head -c 300000; echo late && touch said) &"
    assert run(f"{sleep} & setsid {sleep} & {talker} echo started") == ("started\n", 0)
    assert run("touch go; until [ -e said ]; do sleep 0.02; done; echo clean") == ("clean\n", 0)
    assert len(running(sleep)) == 2
    assert shell.has_background_processes()
    shell.cleanup()
    assert not running(sleep)


def test_a_finished_command_leaves_no_background_process(shell, run):
    run("seq 3 | cat")
    assert not shell.has_background_processes()


@pytest.mark.usefixtures("short_grace")
def test_a_timeout_ends_the_whole_command_and_spares_earlier_jobs(shell, run, machine):
    earlier, sleep = unique_sleep(), unique_sleep()
    run(f"export KEPT=yes; {earlier} & (while :; do {earlier}; done) >/dev/null 2>&1 &")
    wait_until(lambda: len(running(earlier)) == 2)
    spared = running(earlier)
    escapes = (
        f"({sleep}; :) & setsid {sleep} & (setsid {sleep} >/dev/null 2>&1 &); env -i /bin/{sleep} >&- 2>&- &"
    )
    result = shell.execute(f"printf partial; {escapes} trap '' TERM; {sleep}; touch after", 1)
    assert (result["output"], result["timed_out"], result["exit_code"]) == ("partial", True, 124)
    assert run("echo $KEPT") == ("yes\n", 0)
    assert not running(sleep) and not (machine.work / "after").exists()
    assert running(earlier) == spared


@pytest.mark.slow
def test_a_stopped_command_may_tidy_up_for_as_long_as_the_grace_lasts(shell, machine, monkeypatch):
    monkeypatch.setattr("hermes_sdk.shell.snippets.GRACE_SECONDS", 8)
    handler = "sleep 1.5; >tidied; exit"  # longer than the usual grace
    (machine.work / "program").write_text(f"trap '{handler}' TERM; >ready; while :; do sleep 0.1; done")
    cancel = threading.Event()
    threading.Thread(target=lambda: (wait_until((machine.work / "ready").exists), cancel.set())).start()
    assert shell.execute("sh program", cancel=cancel)["cancelled"]
    assert (machine.work / "tidied").exists()


@pytest.mark.slow
def test_a_busy_loop_times_out(shell):
    assert shell.execute("while :; do :; done", 0.3)["timed_out"]
    assert not shell.execute("exit 124")["timed_out"]


def test_a_cancel_stops_the_command_and_its_output(shell, run, machine):
    sleep, cancel = unique_sleep(), threading.Event()
    threading.Thread(target=lambda: (wait_until(lambda: running(sleep)), cancel.set())).start()
    result = shell.execute(f"{sleep}; echo OLD", cancel=cancel)
    assert (result["cancelled"], result["timed_out"], result["exit_code"]) == (True, False, 130)
    assert run("echo NEW") == ("NEW\n", 0)
    assert not running(sleep)


@pytest.mark.parametrize("ending", ["", "; exit 4"])
def test_a_calls_directory_and_variables_last_for_that_call(shell, run, machine, ending):
    run("mkdir sub; export A=outer")
    output, _ = run(f'echo "$PWD $A $B"; export C=kept; cd /{ending}', cwd="sub", env={"A": "1", "B": "2"})
    assert output == f"{machine.work}/sub 1 2\n"
    assert shell.cwd == str(machine.work)
    assert run('echo "$PWD $A ${B-unset} $C"') == (f"{machine.work} outer unset kept\n", 0)


def test_a_missing_directory_is_an_error_and_nothing_runs(run, machine):
    with pytest.raises(FileError, match="nowhere"):
        run(f"touch {machine.work}/ran", cwd="nowhere")
    assert run("echo ok") == ("ok\n", 0)
    assert not (machine.work / "ran").exists()


@pytest.mark.parametrize("between", ["true", "exit 1"])
def test_a_deleted_directory_is_announced_and_nothing_runs_elsewhere(shell, run, machine, between):
    run("mkdir d; cd d")
    assert "is gone" in shell.execute('rmdir "$PWD"')["notices"][0]
    run(between)
    result = shell.execute("touch stray")
    assert result["exit_code"] != 0 and "is gone" in result["notices"][0]
    assert not list(machine.root.rglob("stray"))
    result = shell.execute("cd /; echo ok")
    assert result["output"].endswith("ok\n") and not result["notices"]


def test_an_empty_path_and_tracing_show_none_of_the_driver(run):
    run("PATH=")
    assert run("echo ok") == ("ok\n", 0)
    output = run("set -x; echo a")[0] + run("echo b; exit 2")[0]
    assert "hermes" not in output and "a\n" in output and "b\n" in output


def test_state_moves_to_another_environment_without_what_was_given(shell, run, kind, machine):
    shell.inject({"GIVEN": "secret"})
    run("mkdir d; cd d; export MINE=1")
    assert shell.state().exports.keys() - {"OLDPWD"} == {"MINE"}
    shell.inject({"GIVEN": "rotated"})
    assert run("echo $GIVEN") == ("rotated\n", 0)
    assert "rotated" not in repr(shell.state())
    other = make_environment(kind, machine)
    other.restore(shell.state())
    assert other.execute('echo "$PWD $MINE ${GIVEN-unset}"')["output"] == f"{machine.work}/d 1 unset\n"
    other.cleanup()


@pytest.mark.slow
def test_nothing_is_left_in_the_temporary_directory(kind, machine, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(machine.site))
    shell = make_environment(kind, machine)
    shell.execute("seq 20000", stdin_data="x")
    shell.execute("sleep 9", 0.1)
    shell.cleanup()
    assert not os.listdir(machine.site)


def test_bad_arguments_and_a_closed_environment_are_errors(shell):
    for arguments in (
        {"timeout": 0},
        {"timeout": float("nan")},
        {"env": {"A;B": "1"}},
        {"env": {"A": 1}},
        {"cwd": "\ud800"},
    ):
        with pytest.raises(InputError):
            shell.execute("true", **arguments)
    with pytest.raises(InputError, match="NUL"):
        shell.execute("echo \0")
    shell.cleanup()
    with pytest.raises(BackendError, match="closed"):
        shell.execute("true")


def test_a_copy_of_the_hosts_environment_does_not_move_the_shell(shell, run, machine):
    run("mkdir a; cd a")
    result = shell.execute("true", env={"PWD": "/usr", "OLDPWD": "/", "SHLVL": "9", "K": "v"})
    assert (result["cwd"], result["notices"]) == (f"{machine.work}/a", [])
    run("exit 1")
    assert run("pwd") == (f"{machine.work}/a\n", 0)


@pytest.mark.parametrize("deleted", ["a/b", "a"])
def test_the_parent_of_a_deleted_directory_is_never_another_one(run, machine, deleted):
    run(f"mkdir -p a/b; cd a/b; rm -r {machine.work}/{deleted}; exit")
    code = run("touch ../marker")[1]
    assert (code == 0) == (machine.work / "a" / "marker").exists() == (deleted == "a/b")


@pytest.mark.parametrize("posix", ["", '[ -z "$BASH_VERSION" ] || set -o posix'])
@pytest.mark.parametrize("broken", ["echo $(open", 'echo "$(open', "eval 'cat <(open'; true"])
def test_an_unclosed_substitution_does_not_crash_the_shell_later(shell, run, posix, broken):
    """After one, bash 5.2 writes outside its list of open quotes, and notices when that list must grow."""
    run(f"export kept=1; {posix}")
    assert run(broken)[1] in (0, 1, 2)
    run("echo 'quoted'")
    result = shell.execute("echo " + '"$(echo ' * 12 + "$kept" + ')"' * 12)
    assert (result["output"], result["exit_code"], result["notices"]) == ("1\n", 0, [])
