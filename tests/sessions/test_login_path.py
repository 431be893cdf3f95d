"""`terminal.auto_source_bashrc`, on the host and over a real sshd."""

import os

import pytest

from hermes_core import open_session
from tests.support.engines.engines import Sshd
from tests.support.engines.use import User, marks, running
from tests.support.machine import write
from tests.support.recording import Box

ON = {"terminal.auto_source_bashrc": True}
SETTING = "terminal.auto_source_bashrc true"
INSTALL = r"""
cd
tool() { mkdir -p "$1"; printf '#!/bin/sh\necho %s\n' "$2" > "$1/$2"; chmod +x "$1/$2"; }
tool tools/bin mytool
tool .nvm/versions/node/v22/bin mynode
echo 'echo Welcome; touch ~/was-read; export LEAK=1; PATH="$HOME/tools/bin:$PATH"' > .profile
echo 'PATH=$NVM_DIR/versions/node/v22/bin:$PATH' > .nvm/nvm.sh
printf '%s\n' 'case $- in *i*) ;; *) return;; esac' 'NVM_DIR="$HOME/.nvm"' '. "$NVM_DIR/nvm.sh"' > .bashrc
rm -f was-read
"""


@pytest.fixture(scope="module")
def sshd():
    with running(Sshd) as engine:
        yield engine


@pytest.fixture(params=["local", "bare", pytest.param("ssh", marks=marks(Sshd))])
def account(request, machine, monkeypatch):
    """A home whose login files add two tools to PATH."""
    monkeypatch.setenv("SHELL", "/bin/bash")
    if request.param == "ssh":
        engine = request.getfixturevalue("sshd")
        User(machine, monkeypatch, engine.settings, engine.environ)
    elif request.param == "bare":
        Box(machine, bare=True)
    with open_session(approve=lambda request: True) as session:
        assert session.run(INSTALL).exit_code == 0


def test_when_it_is_set_the_login_path_is_used_and_nothing_else_of_the_files(account):
    with open_session(overlay=ON) as session:
        assert session.exec(["mytool"]).stdout == b"mytool\n"
        result = session.run("mytool; mynode; echo ${LEAK-clean}; exit")
        assert (result.output, result.notices) == ("mytool\nmynode\nclean\n", [])
        assert session.jobs.wait(session.jobs.start("mynode").id).exit_code == 0
        assert session.run("mytool").exit_code == 0


@pytest.mark.slow
def test_otherwise_a_127_for_such_a_tool_points_to_the_setting(account):
    with open_session() as session:
        for result in (session.run("mytool"), session.exec(["mynode"]), session.run("env mynode")):
            assert result.exit_code == 127 and SETTING in result.notices[0]
        session.run("x=1; mytool")
        assert session.run("echo $?").output == "127\n"
        assert session.run("nosuchtool").notices == session.run("exit 127").notices == []
        assert session.run("test -e ~/was-read").exit_code == 1


@pytest.mark.parametrize("account", ["local"], indirect=True)
def test_a_reload_turns_the_login_path_on_and_off(machine, account):
    with open_session() as session:
        for value, code in ((False, 127), (True, 0), (False, 127)):
            write(machine.home / "config.yaml", f"terminal: {{auto_source_bashrc: {value}}}")
            session.reload()
            assert session.run("mytool").exit_code == code


def test_a_login_file_that_assigns_path_leaves_a_virtualenv_in_front(machine, monkeypatch):
    write(machine.user_home / ".profile", "PATH=/login:/usr/bin:/bin\n")
    monkeypatch.setenv("PATH", "/venv/bin:/usr/bin:/last")
    with open_session(overlay=ON) as session:
        assert session.run("echo $PATH").output == "/venv/bin:/login:/usr/bin:/bin:/last\n"


def test_a_bashrc_that_starts_another_shell_does_not_cost_the_path(machine):
    write(machine.user_home / ".bashrc", "PATH=/login:$PATH\ncase $- in *i*) exec sh;; esac\n")
    with open_session(overlay=ON) as session:
        assert "/login:" in session.run("echo $PATH").output


@pytest.mark.slow
@pytest.mark.parametrize("text", ["exit", "sleep 99"])
def test_login_files_that_never_finish_are_reported_and_commands_run(machine, text):
    write(machine.user_home / ".profile", text)
    with open_session(overlay=ON) as session:
        result = session.run("echo hi")
    assert result.output == "hi\n" and "PATH is unchanged" in result.notices[0]


def test_a_pinned_path_beats_the_login_files(machine):
    write(machine.user_home / ".profile", "PATH=/login:$PATH\n")
    write(machine.managed / ".env", f"PATH={os.defpath}\n")
    with open_session(overlay=ON) as session:
        assert session.run("echo $PATH").output == f"{os.defpath}\n"
