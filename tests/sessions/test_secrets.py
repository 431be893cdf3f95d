import json
import os
import random
import stat
import sys

import pytest

from hermes_core import BackendError, ConfigError, open_session
from hermes_core.policy.masking import MaskedStream, Masker
from tests.support.machine import REPO, write
from tests.support.recording import Box

SECRET = "canary-123456"


def environments(session):
    """What `env` prints in the foreground and in a job, unmasked."""
    session.run("env > fg")
    session.jobs.wait(session.jobs.start("env > bg").id)
    return session.read_file("fg").decode() + session.read_file("bg").decode()


def test_only_named_keys_of_an_env_file_reach_commands_and_a_backends_never(machine, monkeypatch):
    Box(machine, "env_passthrough: [WANTED, BOX_TOKEN, GROQ_API_KEY]", strip_env_keys={"BOX_TOKEN"})
    write(
        machine.home / ".env", "ODD_NAME=canary1a2b3c4d5e6f7\nBOX_TOKEN=canary2\nWANTED=yes1\nPATH=/nowhere\n"
    )
    write(machine.work / ".env", "PROJECT=canary3\n")
    write(machine.managed / ".env", "HTTP_PROXY=yes2\nMODAL_TOKEN_ID=canary4\n")
    inherited = {
        "ODD_NAME": "canary1a2b3c4d5e6f7",
        "OPENAI_API_KEY": "canary5",
        "GROQ_API_KEY": "yes3",
        "PLAIN": "yes4",
    }
    for name, value in {**inherited, "HERMES_SERVER_TOKEN": "canary6"}.items():
        monkeypatch.setenv(name, value)
    warnings = []
    with open_session("local", notify=warnings.append) as session:
        seen = environments(session)
        assert session.run("echo ${BOX_TOKEN-unset}", env={"BOX_TOKEN": "x"}).output == "unset\n"
    assert "canary" not in seen
    assert [seen.count(f"=yes{number}") for number in (1, 2, 3, 4)] == [2] * 4
    assert sum("BOX_TOKEN" in warning for warning in warnings) == 2


def test_our_own_python_does_not_leak_in(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{REPO}:{REPO}/sdk/:{sys.prefix}/lib")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:/usr/bin:/bin")
    with open_session() as session:
        assert session.run('echo "$PYTHONPATH|$VIRTUAL_ENV|$PATH"').output == "||/usr/bin:/bin\n"


def test_a_profile_that_assigns_path_does_not_hide_the_users_tools(machine, monkeypatch):
    tool = write(machine.site / "mytool", "#!/bin/sh\n")
    tool.chmod(0o755)
    for name in (".profile", ".bash_profile", ".bashrc"):
        write(machine.user_home / name, "PATH=/usr/bin:/bin\n")
    monkeypatch.setenv("PATH", f"{machine.site}:{os.environ['PATH']}")
    with open_session() as session:
        assert [session.run("command -v mytool").output for _ in range(2)] == [f"{tool}\n"] * 2


def test_a_passed_value_stands_in_no_argv(machine):
    write(machine.home / ".env", f"TOK={SECRET}{os.getpid()}\n")
    with open_session(overlay={"terminal.env_passthrough": ["TOK"]}) as session:
        command = 'echo ${#TOK}; cat /proc/[0-9]*/cmdline 2>/dev/null | grep -caFf <(echo "$TOK")'
        assert session.run(command).output == f"{len(SECRET) + len(str(os.getpid()))}\n0\n"


def test_a_backend_with_only_a_command_line_is_refused_a_passed_value(machine):
    box = Box(machine, "env_passthrough: [TOK]", bare=True)
    write(machine.home / ".env", f"TOK={SECRET}\n")
    with open_session() as session, pytest.raises(ConfigError, match="TOK only on a command line"):
        session.run("true")
    assert not box.events("execute") and box.events("cleanup")


def test_credentials_are_masked_in_all_text_but_not_in_files(machine, monkeypatch):
    Box(machine, bare=True, strip_env_keys={"BOX_TOKEN"})
    monkeypatch.setenv("BOX_TOKEN", SECRET)
    write(machine.work / ".env", "DB_PASSWORD=postgres\n")
    heard = []
    with open_session("local") as session:
        halves = f"printf {SECRET[:5]}; sleep 0.1; echo {SECRET[5:]} | tee -a f; echo MAX_TOKENS=100 postgres"
        result = session.run(f"printf {SECRET[:5]} > f; {halves}", on_output=heard.append)
        assert result.output == "".join(heard) == "********\nMAX_TOKENS=100 postgres\n"
        assert session.read_file("f") == f"{SECRET}\n".encode()
        job = session.jobs.wait(session.jobs.start(f"echo é{SECRET}é").id)
        offset, pieces = 0, []
        while offset < job.output_bytes:
            text, offset = session.jobs.read(job.id, offset, 1)
            pieces.append(text)
        assert "".join(pieces) == "é********é\n" and SECRET not in job.command
        assert session.jobs.read(job.id, 5).text == "********é\n"
        cut = session.run(f"printf {SECRET}; seq 99; printf {SECRET}", max_output=16).output
        assert cut.startswith("********\n") and cut.endswith("\n********")
    with open_session() as session, pytest.raises(BackendError, match=r"token \*{8}") as error:
        session.run("explode")
    assert SECRET not in repr(error.value) and error.value.__cause__ is None
    assert machine.hermes("run", "--backend", "local", f"echo {SECRET}").stdout == f"{SECRET}\n"


def test_live_masking_does_not_depend_on_the_splits():
    generator, mask = random.Random(3), Masker(["abab", "aabé"])
    for _ in range(2000):
        text = "".join(generator.choices(["a", "b", "é", "abab", "aabé"], k=8))
        stream, data, output = MaskedStream(mask), text.encode(), ""
        while data:
            size = generator.randint(1, 4)
            output, data = output + stream.feed(data[:size]), data[size:]
        assert output + stream.feed(b"", final=True) == mask(text)


@pytest.mark.parametrize("bare", [False, True])
def test_a_named_session_keeps_its_directory_and_exports(machine, bare):
    box = Box(machine, bare=bare)
    assert machine.hermes("run", "--session", "a/b", "mkdir d; cd d; export A='x\ny'; exit 3").returncode == 3
    assert machine.hermes("run", "--session", "a/b", 'echo "$PWD $A"').stdout == f"{box.disks()[0]}/d x\ny\n"
    assert machine.hermes("run", "--session", "a/b", "--cwd", "/", 'echo "$PWD $A"').stdout == "/ x\ny\n"
    assert machine.hermes("run", "--session", "a_b", 'echo "[$A]"').stdout == "[]\n"


def test_stored_state_is_private_and_holds_no_injected_secret(machine):
    write(machine.home / ".env", "TOK=canary4\n")
    umask, overlay = os.umask(0o022), {"terminal.env_passthrough": ["TOK"]}
    try:
        for session_id in (None, "kept"):
            with open_session(session_id=session_id, overlay=overlay) as session:
                result = session.run('export COPY="Bearer $TOK" A=1; umask')
                assert result.output == "0022\n" and ("COPY" in str(result.notices)) == bool(session_id)
    finally:
        os.umask(umask)
    (path,) = (machine.home / "terminal" / "sessions").iterdir()
    assert (stat.S_IMODE(path.stat().st_mode), stat.S_IMODE(path.parent.stat().st_mode)) == (0o600, 0o700)
    assert json.loads(path.read_text())["exports"] == {"A": "1"}
    path.write_text('{"version": 2}')
    done = machine.hermes("run", "--session", "kept", "true")
    assert done.returncode == 125 and "format version 1" in done.stderr


def test_a_reload_changes_and_removes_variables_in_a_live_shell(machine):
    write(machine.home / ".env", "A=1\nB=2\n")
    with open_session(overlay={"terminal.env_passthrough": ["A", "B"]}) as session:
        session.run("mine=3")
        write(machine.home / ".env", "A=new\n")
        session.reload()
        assert session.run("echo $A ${B-unset} $mine; exit").output == "new unset 3\n"
        assert session.run("echo $A ${B-unset} $mine").output == "new unset 3\n"


def test_a_urls_password_is_masked_and_ordinary_values_are_not(machine):
    write(
        machine.home / ".env",
        "DB_URL=postgres://u:s3cr3tpw99@db/x\nSORT_KEY=created_at\nSSH_KEY=/some/path\n",
    )
    with open_session() as session:
        assert (
            session.run("echo u:s3cr3tpw99@db created_at /some/path").output
            == "u:********@db created_at /some/path\n"
        )
