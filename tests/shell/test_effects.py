"""A checkpoint that lists only some variables keeps all that a whole one would."""

import random

import pytest

from hermes_sdk.shell.live import checkpoint
from hermes_sdk.shell.live.effects import effects_of
from tests.support.processes import SOAK

KNOWN = {
    "grep -rn 'a|b' . 2>/dev/null | head -5": "",
    "cd . && ls": "OLDPWD",
    ">out cd .. || exit 1": "OLDPWD",
    "a=1 b=$a env | grep -c '^b=' # c=3": "a b",
    'a="$(echo "x $(echo ")")")"; echo "${a%x} ${#a} ${b:-none} $((1 + 2))"': "a",
    "for a in 1 {2,3}; do b+=$a; if [ $a = 2 ]; then continue; fi; done": "a b",
    "printf 'x y\\n' | while IFS= read -r a b; do echo $a; done": "IFS a b",
    "read <<<'two words'": "REPLY",
    "export a b=$'two\\nlines'": "a b",
    "unset a b": "a b",
    "cat <<'EOF' >out; a=1\nf() { :; }; ${c:=1} '\nEOF\nb=2": "a b",
    'cat <<-EOF\n\t"$a" it\'s $(echo b)\n\tEOF\nb=3': "b",
    "echo \"$(cat <<'EOF'\nit's ) done\nEOF\n)\"; c=`echo 4`": "c",
    "diff <(echo a) <(echo b) &>out; (cd /; ls) >out; { c=5; }": "OLDPWD c",
    "[[ -f out && -n $a ]] \\\n  && a=ü": "a",
    "command -v ls": "",
    "set -eo pipefail; true": "OLDPWD",
    "set +o pipefail": "OLDPWD",
    "a=$(seq 30000)": "a",
}
UNKNOWN = [
    "f() { a=f; }",
    "function g { b=g; }",
    "c=(1 2)",
    "c[1]=x",
    "echo ${a:=default}",
    'echo "${b=default}"',
    "cat <<EOF\n${c:=default}\nEOF",
    "cat <<EOF\nEO\\\nF\nalias l=ls\nEOF",
    "cat <<EOF; (:\n'\nEOF\n); umask 027 #')\nEOF",
    "n='b=7'; echo $((n))",
    "n='b=8'; echo ${a:n}",
    "n='b=9'; [[ $n -eq 1 ]]",
    "((a = 3))",
    "echo $[b=4]",
    "for ((a = 0; a < 2; a++)); do :; done",
    "[[ abc =~ b ]]",
    "[ -v 'c[b=1]' ]",
    "printf -v a %s 5",
    "printf 'abc%n' b",
    "n=-v; printf $n a 6",
    "read -a c <<<'1 2'",
    "export -n a",
    "n=a; export $n=7",
    "n=umask; $n 022",
    "'umask' 002",
    "uma\\\nsk 077",
    "command umask 007",
    "time shopt -s nullglob",
    "if ! set -o noclobber; then :; fi",
    "set +C -- x",
    ": {a}>out",
    "GLOBIGNORE=x",
    "unset IGNOREEOF",
    "BASH_ALIASES+=x",
    "sleep 0 & wait",
    "echo 'open",
    "echo $(open",
    "echo " + "$(echo " * 50 + ")" * 50,
]
PITFALLS = [
    "declare -i a; a='b=11'",
    "a='c=12'",
    "declare +i a",
    "unset b; declare -n b=other",
    "b=through",
    "unset -n b",
    "f",
    "unset f",
    "alias l='c=alias'",
    "l",
    "trap 'c+=e' ERR",
    "false",
    "trap - ERR",
    "set -a",
    "set +a",
]


@pytest.mark.parametrize("command", KNOWN)
def test_the_variables_of_an_everyday_command_are_read_from_its_text(command):
    assert effects_of(command).variables == set(KNOWN[command].split())


@pytest.mark.parametrize("command", UNKNOWN)
def test_a_command_that_could_change_more_gets_a_whole_checkpoint(command):
    assert effects_of(command) is None


def kept(shell):
    state = shell.state()
    return state.exports, sorted(state.script.splitlines())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(50 if SOAK else 1))
@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_the_kept_state_is_always_what_a_whole_checkpoint_finds(shell, seed, machine):
    generator = random.Random(seed)
    commands = [*KNOWN, *KNOWN, *UNKNOWN, *PITFALLS, *PITFALLS]
    generator.shuffle(commands)
    for command in PITFALLS + commands:
        shell.execute(command, cwd=str(machine.work) if "cd .." in command else None)
        first = shell.execute("echo $$")  # takes no checkpoint, but replaces a shell that has died
        before = kept(shell)
        second = shell.execute("eval echo $$")
        after = kept(shell)
        assert after == before, f"{command!r} {first} {second} {set(before[1]) ^ set(after[1])}"


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_a_variable_that_goes_back_to_an_earlier_value_is_kept_so(run):
    for command in ("eval a=first", "a=second", "eval a=first", "kill -9 $$"):
        run(command)
    assert run("echo $a") == ("first\n", 0)


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_everyday_commands_list_their_variables_and_no_more(run, monkeypatch):
    run("export gone=1")
    monkeypatch.setattr(checkpoint.Checkpoint, "__init__", None)  # only a whole listing makes one
    run("mkdir d && cd d && for n in 1 2; do export last=$n; done; unset gone")
    monkeypatch.undo()
    run("kill -9 $$")
    assert run('echo $last ${gone-unset}; [ "$OLDPWD/d" = "$PWD" ]') == ("2 unset\n", 0)


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_a_daemon_that_writes_into_the_listing_spoils_no_variable(run):
    run("a=$(seq 20000); sh -c 'timeout 1 yes &'")
    run("kill -9 $$")
    assert run('[ "$a" = "$(seq 20000)" ]') == ("", 0)


@pytest.mark.parametrize("kind", ["direct", "relayed"])
def test_a_trap_that_a_new_shell_lacks_is_announced(shell, run):
    assert run("trap 'echo failed' ERR") == ("", 0)
    assert run("echo next") == ("next\n", 0)
    assert "its traps on DEBUG, ERR or RETURN" in shell.execute("exit")["notices"][0]
    assert not shell.execute("exit").get("notices")
