"""What would break a shell's driver acts as in one plain bash, or else gives a notice."""

import subprocess
import time

import pytest

from hermes_sdk import InputError, OneShotEnvironment, StreamEnvironment
from tests.support.machine import wait_until
from tests.support.processes import alive, kill
from tests.support.shells import make_environment

live = pytest.mark.parametrize("kind", ["direct", "relayed"])


@live
def test_a_copy_of_stdout_leads_to_each_later_commands_output(run):
    run("exec 3>&1")
    assert [run("echo a >&3"), run("x=1; echo b >&3"), run("echo c >&3")] == [
        ("a\n", 0),
        ("b\n", 0),
        ("c\n", 0),
    ]
    run("exit")
    assert run("echo d >&3") == ("d\n", 0)
    run("exec 3>file")
    assert run("echo e >&3; cat file") == ("e\n", 0)
    run("exec 3>&-")
    assert run("echo f >&3")[1] == 1


@live
@pytest.mark.parametrize("name", ["exec", "builtin"])
def test_a_function_that_hides_a_builtin_of_the_driver_is_removed_aloud(shell, run, name):
    assert name in shell.execute(f"kept=1; {name}() {{ echo no; }}")["notices"][0]
    assert run("echo $kept") == ("1\n", 0)


@live
def test_unsetting_every_variable_harms_nothing(shell, run):
    pid = run("echo $$")
    assert (
        shell.execute("unset $(compgen -v | grep -v PATH) 2>/dev/null; echo done", 10)["output"] == "done\n"
    )
    assert run("echo $$") == pid
    assert "stay in effect" in shell.execute("unset $(compgen -v | grep -v PATH)", cwd="/usr")["notices"][0]


@live
@pytest.mark.parametrize("word", ["break", "continue", "break 9"])
def test_leaving_a_loop_that_is_not_there_says_that_the_rest_was_skipped(shell, run, word):
    result = shell.execute(f"kept=1; echo a; {word}; echo b")
    assert result["output"] == "a\n" and "skipped the rest" in result["notices"][0]
    assert run("echo $kept") == ("1\n", 0)


@live
def test_tmout_does_not_end_the_shell(run):
    pid = run("TMOUT=1; echo $$")
    time.sleep(1.3)
    assert run("echo $$") == pid


@pytest.mark.slow
@live
@pytest.mark.parametrize(
    ("command", "lost"),
    [
        ("sleep 60 &", "background jobs"),
        ("exec 3>file", "descriptors (3)"),
        ("exec 4>file 5<file", "descriptors (4, 5)"),
        ("ulimit -n 200", "ulimit"),
        ("pushd /usr", "pushd"),
        ("set -- a b", "positional"),
    ],
)
def test_a_new_shell_says_once_what_it_lacks(shell, command, lost):
    shell.execute(command)
    (notice,) = shell.execute("sleep 60", 0.2)["notices"]
    assert lost in notice and notice.count("its ") == 2
    assert shell.execute("sleep 60", 0.2)["notices"] == []


@live
def test_a_shell_that_was_killed_while_idle_says_what_the_next_lacks(shell, run):
    worker = int(run("exec 5>file; echo $$")[0])
    kill(worker)
    wait_until(lambda: not alive(worker))
    assert "descriptors" in shell.execute("true")["notices"][0]


@pytest.mark.parametrize("base", [StreamEnvironment, OneShotEnvironment])
def test_a_vendors_private_names_are_its_own(machine, base):
    names = [
        "_connect",
        "_call",
        "_running",
        "_run",
        "_engine",
        "_closed",
        "_scope",
        "_given",
        "_notices",
        "_lock",
        "_runtime",
        "_inject",
    ]

    class Vendor(base):
        def __init__(self):
            super().__init__(cwd=str(machine.work))
            vars(self).update(dict.fromkeys(names, "the vendor's"))

        def start(self, argv):
            return self.spawn(argv)

        def run(self, command, timeout):
            done = subprocess.run(["sh", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
            return done.stdout, done.returncode

    shell = Vendor()
    assert shell.execute("echo a")["output"] == "a\n"
    shell.cleanup()
    assert {getattr(shell, name) for name in names} == {"the vendor's"}
    ours = {name for name in dir(shell) if name.startswith("_") and not name.startswith(("__", "_abc"))}
    assert all(name.startswith("_hermes") for name in ours - set(names))


@pytest.mark.parametrize("kind", ["direct", "calls_dash"])
def test_input_under_another_name_is_used_or_refused(run):
    assert run("cat", stdin="a") == run("cat", input=b"a") == ("a", 0)
    with pytest.raises(InputError, match="more than one input"):
        run("cat", stdin="a", stdin_data="b")
    with pytest.raises(InputError, match="Input cannot be"):
        run("cat", stdin=subprocess.PIPE)


@pytest.mark.parametrize("kind", ["stream_dash", "calls_busybox"])
def test_a_state_from_bash_carries_over_to_a_sandbox_without_it(shell, run, machine):
    bash = make_environment("direct", machine)
    bash.execute("cd /usr; export A=1; f() { :; }")
    shell.restore(bash.state())
    bash.cleanup()
    assert run("echo $PWD $A") == ("/usr 1\n", 0)
