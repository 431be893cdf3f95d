"""The user's environment arrives, less the credentials. What is left out or hidden is announced."""

import json

import pytest

from hermes_core import open_session
from hermes_core.config import Launch, resolve
from hermes_core.policy.environment import child_environment
from tests.support.machine import REPO, write
from tests.support.recording import Box

RANDOM = "canary1a2b3c4d5e6f7"
ORDINARY = {
    "NODE_ENV": "development",
    "HTTPS_PROXY": "http://proxy.example:3128",
    "http_proxy": "http://me:s3cret-pw@proxy.example:3128",
    "SSL_CERT_FILE": "/etc/ssl/Corp-2024.pem",
    "AWS_REGION": "us-east-1",
    "MAX_TOKENS": "4096",
    "SORT_KEY": "created_at",
    "GOOGLE_APPLICATION_CREDENTIALS": "/home/Me/key.json",
    "JAVA_OPTS": "-Xmx2g",
    "DATABASE_URL": "postgres://localhost/dev",
}
CREDENTIALS = {
    "GITHUB_TOKEN": "canary-1",
    "DB_PASSWORD": "canary",
    "SECRET_KEY_BASE": "canary-2",
    "REDIS_URL": "redis://:canary3@db/0",
    "SLACK_HOOK": f"https://hooks.example/services/T0/{RANDOM}",
    "ODD_NAME": RANDOM,
}


def dotenv(variables):
    return "".join(f"{name}={value}\n" for name, value in variables.items())


@pytest.mark.parametrize("directory", ["work", "home"])
def test_what_the_shell_exports_reaches_commands_whatever_a_dotenv_says(machine, directory):
    write(getattr(machine, directory) / ".env", "NODE_ENV=development\nDB_PASSWORD=canary\n")
    own = {"NODE_ENV": "test", "DB_PASSWORD": "own-123"}
    done = machine.hermes("run", "echo $NODE_ENV $DB_PASSWORD", env=own)
    assert (done.stdout, done.stderr) == ("test own-123\n", "")
    assert json.loads(machine.hermes("run", "--json", "echo $DB_PASSWORD", env=own).stdout)["output"] == (
        "********\n"
    )


@pytest.mark.parametrize("directory", ["work", "home"])
def test_of_a_dotenv_that_a_launcher_copied_only_the_credentials_are_taken_out(machine, directory):
    write(getattr(machine, directory) / ".env", dotenv(ORDINARY | CREDENTIALS))
    seen = machine.hermes("run", "env", env=ORDINARY | CREDENTIALS).stdout
    assert set(dotenv(ORDINARY).splitlines()) <= set(seen.splitlines()) and "canary" not in seen


def test_a_backends_client_gets_the_proxy_and_the_certificates(machine, monkeypatch):
    write(machine.home / ".env", dotenv(ORDINARY))
    for name, value in ORDINARY.items():
        monkeypatch.setenv(name, value)
    assert ORDINARY.items() <= child_environment(resolve(Launch.capture()), (), for_client=True).items()


def test_a_copied_credential_stays_out_when_quoted_or_rotated(machine, monkeypatch):
    write(machine.home / ".env", 'A_TOKEN="canary-1"\nB_TOKEN=canary-2\n')
    monkeypatch.setenv("A_TOKEN", '"canary-1"')
    monkeypatch.setenv("B_TOKEN", "canary-2")
    with open_session() as session:
        session.run("true")
        write(machine.home / ".env", "B_TOKEN=rotated-3\n")
        session.reload()
        assert session.run("echo ${A_TOKEN-none} ${B_TOKEN-none}").output == "none none\n"


def test_a_command_that_misses_a_credential_is_told_why_once(machine, monkeypatch):
    write(machine.home / ".env", "GH_TOKEN=canary-1\n")
    write(machine.work / "tool", "echo 'Set GH_TOKEN first.' >&2; exit 4")
    monkeypatch.setenv("GH_TOKEN", "canary-1")
    monkeypatch.setenv("OPENAI_API_KEY", "canary-2")
    with open_session() as session:
        assert session.run("false").notices == []
        for notices in (session.exec(["sh", "tool"]).notices, session.run("echo $OPENAI_API_KEY").notices):
            assert "terminal.env_passthrough" in notices[0]
        assert session.run("sh tool").notices == []


def test_the_users_pythonpath_arrives_without_our_packages(machine):
    done = machine.hermes("run", "echo $PYTHONPATH", env={"PYTHONPATH": f"src:{REPO}:/opt/lib"})
    assert done.stdout == "src:/opt/lib\n"


@pytest.mark.parametrize("bare", [False, True])
def test_a_credential_that_a_command_exports_is_neither_stored_nor_logged(machine, bare):
    Box(machine, bare=bare)
    write(machine.managed / "config.yaml", "audit: {enabled: true}")
    secrets = "GITHUB_TOKEN=canary-1 PGPASSWORD='canary' URL=https://u:canary2@h/ PLAIN=ghp_" + RANDOM
    kept = {"COMMIT": "3f786850e387550fdab836ed7e6dc881de23001b", "SORT_KEY": "name", "SSH_KEY": "/a/id_rsa"}
    command = f'export {secrets} {" ".join(dotenv(kept).split())}; export COPY="x$GITHUB_TOKEN"'
    done = machine.hermes("run", "--session", "s", command)
    assert "COPY, GITHUB_TOKEN, PGPASSWORD, PLAIN, URL" in done.stderr
    (path,) = (machine.home / "terminal" / "sessions").iterdir()
    assert json.loads(path.read_text())["exports"] == kept
    log = (machine.home / "logs" / "audit.jsonl").read_text()
    assert "canary" not in log and kept["COMMIT"] in log


def test_the_log_hides_no_command_that_computes_a_credential(machine):
    command = 'A_TOKEN=$(echo one-1) B_TOKEN="$(echo two-2)" C_TOKEN=`echo three-3` true'
    machine.hermes("--set", "audit.enabled=true", "run", command)
    assert json.loads((machine.home / "logs" / "audit.jsonl").read_text())["command"] == command


def test_a_result_that_was_masked_says_so(machine, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    write(machine.work / "file", "task-test-1\n")
    with open_session() as session:
        results = [session.run("cat file"), session.exec(["cat", "file"]), session.exec("cat file >&2")]
        assert results[0].output == "ta********-1\n"
        assert all("shown as ********" in result.notices[0] for result in results)
        assert session.run("echo '********'").notices == session.exec(["echo"]).notices == []
    exact = machine.hermes("run", "cat file")
    assert (exact.stdout, exact.stderr) == ("task-test-1\n", "")
