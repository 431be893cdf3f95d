"""Without a terminal nothing waits for a person, and what a command chooses itself still holds."""

import shutil
import sys
import threading
from shlex import quote

import pytest

from hermes_sdk.environment import runtime_of
from hermes_sdk.jobs import Jobs
from hermes_sdk.shell.request import Request
from hermes_sdk.shell.unattended import NAMES, with_terminal
from tests.support.machine import wait_until, write
from tests.support.shells import make_environment

KINDS = ["direct", "relayed_no_perl", "calls_bash", "stream_dash", "calls_busybox", "bare"]
every_engine = pytest.mark.parametrize("kind", KINDS)
one_engine = pytest.mark.parametrize("kind", ["direct"])
SERVER = f"{quote(sys.executable)} -c 'import time; print(\"listening\"); time.sleep(600)'"
NOTE = "No editor opened, since there is no terminal."


@pytest.fixture
def shell(kind, machine, monkeypatch):
    """Of a user whose editors and password dialogs leave the file `opened`, where real ones would wait."""
    for name in (*NAMES, "PYTHONUNBUFFERED", "SSH_ASKPASS_REQUIRE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("my-editor", "vim", "code", "ssh-askpass"):
        write(machine.root / "tools" / name, f"#!/bin/sh\n: >{machine.work}/opened\n").chmod(0o755)
    for name in ("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "PAGER"):
        monkeypatch.setenv(name, str(machine.root / "tools/my-editor"))
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(machine.root / "tools/ssh-askpass"))
    write(machine.user_home / ".gitconfig", "[user]\nname = A\nemail = a@example.invalid\n")
    environment = make_environment(kind, machine)
    yield environment
    environment.cleanup()
    assert not (machine.work / "opened").exists()


@pytest.fixture
def git(run, machine):
    """Runs a command in a repository with one commit."""
    directories = f"{machine.root}/tools:{shutil.which('git').removesuffix('/git')}:/bin"
    start = f"export PATH={directories}:$PATH; git init -qb main; echo 1 >f; git add f; git commit -qm first"
    assert run(start) == ("", 0)
    return run


def beside(shell, command):
    return runtime_of(shell).exec(Request.checked(command, 60).as_process()).stdout.decode()


@every_engine
def test_git_opens_no_editor_of_the_users(git):
    output, code = git("git commit --allow-empty")
    assert code == 1 and NOTE in output and "empty commit message" in output
    git("git checkout -qb side; echo 2 >f; git commit -qam side; git checkout -q main; echo 3 >f")
    git("git commit -qam main; git checkout -q side; git rebase main; echo 4 >f; git add f")
    assert git("git rebase --continue")[1] == git("git rebase -i main")[1] == 0
    assert git("git log --format=%s") == ("side\nmain\nfirst\n", 0)


@one_engine
@pytest.mark.parametrize(
    "command",
    [
        "export EDITOR=vim; git commit --amend",
        "VISUAL='vim -f' git commit --amend",
        "git config --global core.editor 'code --wait'; git commit --amend",
        """git -c core.editor="'$(command -v code)' -w" commit --amend""",
        "git config --global sequence.editor 'code --wait'; git rebase -i --root",
        "$EDITOR f",
    ],
)
def test_an_editor_for_people_stays_closed_wherever_it_is_named(git, command):
    output, code = git(command)
    assert code == 0 and NOTE in output


@every_engine
def test_an_editor_that_a_command_chooses_runs(git, machine):
    write(machine.work / "editor.sh", 'echo "$MESSAGE" >"$1"')
    choices = [
        "EDITOR='sh ./editor.sh' git",
        "VISUAL='sh ./editor.sh' git",
        "GIT_EDITOR='sh ./editor.sh' git",
        "git -c core.editor='sh ./editor.sh'",
    ]
    for number, choice in enumerate(choices):
        assert git(f"MESSAGE={number} {choice} commit -q --allow-empty") == ("", 0)
    for choice in ("GIT_SEQUENCE_EDITOR={} git", "GIT_EDITOR={} git", "git -c sequence.editor={}"):
        git(f"{choice.format(quote('sed -i 1s/pick/drop/'))} rebase -qi --keep-empty HEAD~1")
    assert git("git log --format=%s") == ("0\nfirst\n", 0)


@one_engine
def test_git_asks_nobody_for_a_password_and_takes_one_from_a_script(git, machine):
    fill = "printf 'protocol=https\\nhost=example.invalid\\n' | {} git credential fill"
    output, code = git(fill.format(""))
    assert code == 128 and "terminal prompts disabled" in output
    write(machine.work / "token", "#!/bin/sh\necho word").chmod(0o755)
    assert "password=word" in git(fill.format("GIT_ASKPASS=./token"))[0]


def test_inherited_scripts_that_hold_a_password_are_kept(machine, monkeypatch):
    kept = {"GIT_ASKPASS": "/ci/token", "SSH_ASKPASS": "/ci/phrase", "SSH_ASKPASS_REQUIRE": "force"}
    for name, value in kept.items():
        monkeypatch.setenv(name, value)
    environment = make_environment("direct", machine)
    try:
        assert environment.execute("echo $GIT_ASKPASS $SSH_ASKPASS")["output"] == "/ci/token /ci/phrase\n"
    finally:
        environment.cleanup()


@pytest.mark.parametrize("kind", ["direct", "stream_dash"])
def test_a_python_server_is_heard_while_it_runs(shell):
    heard = threading.Event()
    result = shell.execute(SERVER, on_output=lambda data: b"\n" in data and heard.set(), cancel=heard)
    assert (result["output"], result["cancelled"]) == ("listening\n", True)


@every_engine
def test_a_python_server_is_heard_as_a_job(shell):
    jobs = Jobs(shell)
    job = jobs.start(SERVER)
    wait_until(lambda: jobs.read(job.id) == b"listening\n", timeout=60)
    jobs.close()


@every_engine
def test_the_defaults_are_no_part_of_the_state_and_give_way_to_it(shell, run):
    show = 'echo "$PAGER|${PYTHONUNBUFFERED-unset}"'
    run("export MINE=1")
    assert set(shell.state().exports) == {"MINE"} and "EDITOR" not in shell.state().script
    assert run(show)[0] == beside(shell, show) == "cat -u|1\n"
    run("export PAGER=more; unset PYTHONUNBUFFERED")
    run("exit")
    assert run(show)[0] == beside(shell, show) == "more|unset\n"


@every_engine
def test_a_variable_that_the_shell_is_given_wins(shell, run):
    shell.inject({"EDITOR": "given"})
    assert run("echo $EDITOR")[0] == beside(shell, "echo $EDITOR") == "given\n"


@every_engine
def test_a_terminal_gets_the_users_own_back_and_keeps_what_was_exported_since(shell, run, machine):
    run("export PAGER=cat")
    listed = beside(shell, f"set -eu; {with_terminal()}env").splitlines()
    seen = {name: value for name, _, value in (line.partition("=") for line in listed)}
    assert {name: seen[name].removeprefix(f"{machine.root}/tools/") for name in NAMES & seen.keys()} == {
        **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "my-editor"),
        **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS"), "ssh-askpass"),
        "PAGER": "cat",
    }
    assert not [name for name in seen if name.startswith(("HERMES_ASIDE", "HERMES_EDITOR"))]


def test_a_bare_environment_gets_the_defaults_for_its_very_first_command(machine, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    write(machine.work / "app.py", "import sys; print(sys.stdout.write_through)")
    environment = make_environment("bare", machine)
    environment.cwd_is_required = False
    assert environment.execute(f"{sys.executable} app.py")["output"] == "True\n"
    environment.cleanup()
