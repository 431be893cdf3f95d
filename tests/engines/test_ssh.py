"""The ssh backend against a real sshd that has a file system of its own."""

import os
import pty
import shutil
import socket
import subprocess

import pytest

from hermes_core.backends.ssh import SshProvider
from hermes_sdk import AuthenticationError, ConnectionLost, Unsupported
from hermes_sdk.testing import ProviderConformance
from tests.support.engines import scenarios
from tests.support.engines.engines import Sshd
from tests.support.engines.use import User, marks, running, scope_for, wait_for_client_to_end
from tests.support.machine import wait_until, write

pytestmark = marks(Sshd)


@pytest.fixture(scope="module")
def sshd():
    with running(Sshd) as engine:
        yield engine


@pytest.fixture
def user(sshd, machine, monkeypatch):
    return User(machine, monkeypatch, sshd.settings, sshd.environ)


@pytest.fixture
def configure(sshd, user, machine):
    """Puts lines before the harness's own ssh configuration, where they win."""

    def configure(text):
        path = write(machine.root / "ssh_config", f"{text}\nHost *\n{sshd.config.read_text()}")
        user.set(ssh_config_file=str(path))

    return configure


def new_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return path


@pytest.fixture(scope="class")
def provider(sshd, tmp_path_factory):
    return SshProvider().bind(scope_for(sshd, tmp_path_factory.mktemp("kit")))


class TestSsh(ProviderConformance):
    level = "full"


def test_commands_run_on_the_other_machine_with_approvals_on(user, machine):
    assert user.run(f"pwd; test ! -e {machine.root}") == "/home/agent\n"
    assert user.decision("rm -rf /home/agent") == "ask"


def test_doctor_logs_in_with_the_configured_user_port_and_key(user, machine):
    doctor = machine.hermes("doctor")
    assert doctor.returncode == 0, doctor.stdout
    assert "Logged in to 127.0.0.1" in doctor.stdout


@pytest.mark.parametrize("account", ["noisy", "cshell"])
def test_banners_noisy_rc_files_and_other_login_shells_do_no_harm(user, account):
    user.set(ssh_user=account)
    with user.session() as session:
        assert session.run("f() { printf '%s!' \"$1\"; }; f $USER").output == f"{account}!"
        assert session.run("f again").output == "again!"


def test_an_alias_and_a_jump_host_come_from_the_ssh_config(user, sshd, configure):
    configure(f"""
        Host box
            ProxyJump gate
            User cshell
            RequestTTY force
            RemoteCommand tmux attach
        Host gate
            User agent
        Host box gate
            HostName 127.0.0.1
            Port {sshd.port}
            IdentityFile {sshd.key}
    """)
    user.set(ssh_host="box", ssh_port=22, ssh_user="", ssh_key="")
    assert user.run("echo $USER") == "cshell\n"


def test_a_key_in_the_agent_is_used(user, sshd, configure, machine, monkeypatch):
    address = sshd.directory / "agent.sock"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(address))
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(address.exists)
            subprocess.run(["ssh-add", "-q", sshd.key], check=True)
            configure("IdentityAgent SSH_AUTH_SOCK")
            user.set(ssh_key="")
            assert user.run("echo $USER") == "agent\n"
        finally:
            agent.terminate()


@pytest.mark.parametrize("name", ["my key", '100% "mine"'])
def test_the_key_may_have_any_name(user, sshd, machine, name):
    shutil.copy(sshd.key, machine.user_home / name)
    user.set(ssh_key=f"~/{name}")
    assert user.run("echo $USER") == "agent\n"


@pytest.mark.parametrize("checking", ["ask", "no"])
def test_an_unknown_host_key_is_refused(user, configure, machine, checking):
    configure(f"UserKnownHostsFile {machine.root}/known\nStrictHostKeyChecking {checking}")
    assert "is not known. Connect once with `ssh " in user.failure()
    assert not (machine.root / "known").exists()


def test_a_user_may_accept_new_host_keys_but_never_a_changed_one(user, sshd, configure, machine):
    known = machine.root / "known"
    configure(f"UserKnownHostsFile {known}\nStrictHostKeyChecking accept-new")
    assert user.run("echo hi") == "hi\n"
    other = new_key(machine.root / "other").with_suffix(".pub").read_text()
    known.write_text(f"[127.0.0.1]:{sshd.port} {other}")
    assert "The host key of 127.0.0.1 has changed." in user.failure()


def test_a_refused_key_gives_the_remedy(user, machine):
    user.set(ssh_key=str(new_key(machine.root / "other")))
    assert "127.0.0.1 refused the login" in user.failure()
    with pytest.raises(AuthenticationError, match=r"terminal\.ssh_key"):
        user.run("true")


def test_nothing_prompts_even_for_a_jump_host_and_on_a_terminal(user, sshd, configure, machine):
    asked = machine.root / "asked"
    askpass = write(machine.root / "askpass", f"#!/bin/sh\ntouch {asked}\n")
    askpass.chmod(0o755)
    configure(f"Host box\nProxyJump noisy@127.0.0.1:{sshd.port}\nHostName 127.0.0.1")
    user.set(ssh_host="box")
    ours, theirs = pty.openpty()
    on_a_terminal = ["setsid", "--wait", "sh", "-c", f'exec "$@" <{os.ttyname(theirs)}', "sh"]
    try:
        run = machine.hermes(
            "run", "true", prefix=on_a_terminal, env={"SSH_ASKPASS": str(askpass), "DISPLAY": ":9"}
        )
    finally:
        os.close(ours)
        os.close(theirs)
    assert run.returncode == 125
    assert "refused the login" in run.stderr
    assert not asked.exists()


def test_a_server_that_is_down_gives_the_remedy(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        user.set(ssh_port=closed.getsockname()[1])
        assert "127.0.0.1 cannot be reached" in user.failure()


def test_after_a_dropped_connection_the_next_command_has_its_state(user, sshd):
    user.set(ssh_user="noisy")  # whose complaints must not pass for the cause
    with user.session() as session:
        session.run("cd /etc; export A=1; f() { echo function; }")
        sshd.drop_connections()
        wait_for_client_to_end()
        assert session.run("echo $PWD $A; f").output == "/etc 1\nfunction\n"


def test_a_command_is_not_repeated_when_the_connection_drops_under_it(user, sshd):
    with user.session() as session:
        session.run("cd $(mktemp -d)")
        with pytest.raises(ConnectionLost) as lost:
            session.run(
                "echo once >> log; echo go; sleep 900", on_output=lambda text: sshd.drop_connections()
            )
        assert lost.value.may_have_run
        assert session.run("cat log").output == "once\n"


def test_nothing_waits_for_the_foreground_command(user):
    with user.session() as session:
        scenarios.nothing_waits_for_the_foreground(session)


def test_only_a_setting_that_it_uses_replaces_the_sandbox(user):
    with user.session() as session:
        scenarios.only_a_used_setting_replaces_the_sandbox(session, user.set, ssh_user="noisy")


def test_an_account_that_is_not_root_refuses_another_user(user):
    with user.session() as session:
        assert session.exec(["id", "-un"], user="agent").stdout == b"agent\n"
        with pytest.raises(Unsupported, match="cannot switch users"):
            session.exec("true", user="noisy")
