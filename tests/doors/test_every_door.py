"""The same rules hold whichever way a command comes in."""

import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal

from hermes_core import CommandRefused, open_session
from tests.support.doors import TOKEN, install_box, mcp_client, serving
from tests.support.machine import write
from tests.support.terminal import ENTER, Terminal

# Each door yields a function that runs a command and returns what the user sees. Nobody approves anything.


@contextmanager
def cli(machine):
    def run(command):
        done = machine.hermes("run", command)
        return done.stdout + done.stderr

    yield run


@contextmanager
def python(machine):
    def run(command):
        try:
            return session.run(command).output
        except CommandRefused as refusal:
            return str(refusal)

    with open_session() as session:
        yield run


@contextmanager
def shell(machine):
    def run(command):
        if "risky" not in command:
            return terminal.enter(command)
        terminal.press(command + ENTER)
        terminal.expect("it says risky")
        terminal.press("n" + ENTER)
        return terminal.prompt()

    with Terminal(machine, "shell") as terminal:
        terminal.prompt()
        yield run


@contextmanager
def http(machine):
    def run(command):
        answer = gateway.post(f"{session}/run", json={"command": command}).json()
        return answer.get("output", answer.get("detail"))

    with serving(machine) as gateway:
        session = gateway.open()
        yield run


@contextmanager
def mcp(machine):
    def run(command):
        result = portal.call(client.call_tool, "terminal", {"command": command})
        return result.content[0].text if result.is_error else result.structured_content["output"]

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp_client(machine)) as client:
        yield run


@pytest.mark.parametrize("door", [cli, python, shell, http, mcp])
def test_pins_approvals_and_secret_stripping_hold(door, machine, monkeypatch):
    install_box(machine)
    monkeypatch.syspath_prepend(machine.site)
    write(machine.managed / "config.yaml", "terminal: {backend: box}\napprovals: {deny: ['touch denied*']}")
    write(machine.home / "config.yaml", "terminal: {backend: local, env_passthrough: [BOX_TOKEN, SHARED]}")
    write(machine.home / ".env", "TERMINAL_ENV=local\nODD_NAME=canary-from-dotenv\nSHARED=yes")
    monkeypatch.setenv("TERMINAL_ENV", "local")
    monkeypatch.setenv("BOX_TOKEN", "canary-of-the-backend")
    monkeypatch.setenv("HERMES_SERVER_TOKEN", TOKEN)

    with door(machine) as run:
        assert run("echo $BACKEND; env > environment").split()[0] == "box"
        assert "touch denied*" in run("touch denied")
        assert "it says risky" in run("touch risky")

    assert [path.name for path in machine.work.iterdir()] == ["environment"]
    environment = (machine.work / "environment").read_text()  # a file, because output would be masked
    assert "SHARED=yes" in environment
    assert "canary" not in environment
    assert TOKEN not in environment


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
@pytest.mark.parametrize("door", [shell, http, mcp])
def test_a_directory_whose_name_is_not_utf_8_breaks_nothing(door, machine, box):
    with door(machine) as run:
        assert run(r"mkdir $'a\xff'; cd $'a\xff'; basename $PWD") == "a\ufffd\n"
        assert "it says risky" in run("touch risky")
