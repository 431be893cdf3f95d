"""A model fixes a bug and commits, through the official client and in real sandboxes."""

import asyncio

import httpx
import pytest

from tests.doors.test_mcp import call, failure
from tests.support.doors import mcp_client
from tests.support.engines.engines import DEBIAN
from tests.support.engines.use import User, marks, running
from tests.support.engines.workbench import WORKBENCH, WorkbenchDocker
from tests.support.machine import wait_until, write
from tests.support.plugins import install_example
from tests.support.processes import require_bwrap

pytestmark = pytest.mark.anyio

PROJECT = {
    "prices.py": """\
def total(prices, percent_off):
    discount = sum(prices) * percent_off // 10
    return sum(prices) - discount
""",
    "test_prices.py": """\
import unittest
from prices import total

class Total(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(total([50, 150], 10), 180)
""",
    "publish.py": """\
from prices import total

if input("Publish the new price? [y/N] ") == "y":
    print(total([50, 150], 10), file=open("price.txt", "w"))
    print("\\033[32mPublished\\033[0m")
""",
    "serve.py": """\
from http.server import HTTPServer, SimpleHTTPRequestHandler

server = HTTPServer(("127.0.0.1", 8123), SimpleHTTPRequestHandler)
print("listening on", server.server_port)
server.serve_forever()
""",
    ".gitignore": "__pycache__\n",
}


async def patiently(client, tool, done, **arguments):
    """One wait lasts 50 seconds at most, which a busy machine may need more than once."""
    result, output = await call(client, tool, wait=50, **arguments), ""
    for _ in range(3):
        if done(result):
            break
        output += result["output"]
        again = {"offset": result["next_offset"], "until": "input" if done is waiting else "exit"}
        result = await call(
            client, "job_output", wait=50, id=arguments["id"], pattern=arguments.get("pattern"), **again
        )
    assert done(result), result
    return result | {"output": output + result["output"]}


def waiting(result):
    return result["waiting_for_input"]


def ended(result):
    return not result["running"]


def matched(result):
    return result["matched"]


async def fix_the_bug_and_commit(client):
    async def terminal(command):
        return await call(client, "terminal", command=command)

    for name, content in PROJECT.items():
        await call(client, "write_file", path=f"shop/{name}", content=content)
    # Python takes a file of the same size and second for unchanged.
    start = await terminal(
        "cd shop && export PYTHONDONTWRITEBYTECODE=1 && git init -q && git config user.name Model && "
        "git config user.email model@example.invalid && git add . && git commit -qm Start"
    )
    assert start["exit_code"] == 0, start

    failing = await terminal("python3 -m unittest")
    assert failing["exit_code"] == 1 and "AssertionError: 0 != 180" in failing["output"]

    pdb = (await call(client, "job_start", command="python3 -m pdb -m unittest", tty=True))["id"]
    assert (await patiently(client, "job_output", waiting, id=pdb))["output"].endswith("(Pdb) ")
    await patiently(client, "job_input", waiting, id=pdb, text="break prices.py:3\n")
    stopped = await patiently(client, "job_input", waiting, id=pdb, text="continue\n")
    assert "-> return sum(prices) - discount" in stopped["output"]
    printed = await patiently(client, "job_input", waiting, id=pdb, text="p discount\n")
    assert printed["output"] == "p discount\n200\n(Pdb) "
    assert (await call(client, "job_screen", id=pdb))["screen"].rstrip().endswith("p discount\n200\n(Pdb)")
    assert (await call(client, "job_kill", id=pdb))["killed"]

    line = await call(client, "read_file", path="prices.py", start_line=2, max_lines=1)
    assert line["content"] == "    discount = sum(prices) * percent_off // 10\n"
    assert "lines 2, 3" in await failure(client, "edit_file", path="prices.py", old="sum(prices)", new="x")
    await call(client, "edit_file", path="prices.py", old="// 10", new="// 100")
    assert (await terminal("python3 -m unittest"))["exit_code"] == 0

    [notice] = (await terminal("python3 publish.py"))["notices"]
    assert "tty" in notice
    publish = (await call(client, "job_start", command="python3 publish.py", tty=True))["id"]
    assert (await patiently(client, "job_output", waiting, id=publish))["output"].endswith("[y/N] ")
    answered = await patiently(client, "job_input", ended, id=publish, text="y\n")
    assert (answered["output"], answered["exit_code"]) == ("y\nPublished\n", 0)

    server = (await call(client, "job_start", command="python3 serve.py"))["id"]
    ready = await patiently(client, "job_output", matched, id=server, pattern=r"listening on \d+")
    assert (ready["matched"], ready["output"].strip(), ready["running"]) == (
        "listening on 8123",
        "listening on 8123",
        True,
    )
    url = (await call(client, "expose_port", port=8123))["url"]
    page = await asyncio.to_thread(httpx.get, f"{url.rstrip('/')}/price.txt", timeout=120, trust_env=False)
    assert page.text == "180\n"

    no_message = await terminal("git add . && git commit")
    assert no_message["exit_code"] == 1 and "No editor opened" in no_message["output"]
    await terminal("git commit -m 'Take percent as hundredths'")
    log = await terminal("git status --short; git log -1 --format=%s --name-only")
    assert log["output"].split("\n") == ["Take percent as hundredths", "", "price.txt", "prices.py", ""]


@pytest.mark.slow
async def test_on_acmebox(machine):
    require_bwrap()
    install_example(machine, "acmebox")
    write(machine.home / "config.yaml", "terminal: {backend: acmebox}")
    async with mcp_client(machine) as client:
        assert "with no network" in client.instructions
        await fix_the_bug_and_commit(client)
    assert list(machine.work.iterdir()) == []


class TestOnDocker:
    pytestmark = marks(WorkbenchDocker)

    @pytest.fixture(scope="class")
    @staticmethod
    def docker():
        with running(WorkbenchDocker) as engine:
            yield engine

    @pytest.fixture
    def user(self, docker, machine, monkeypatch):
        settings = {**docker.settings, "docker_image": DEBIAN, "container_persistent": True}
        return User(machine, monkeypatch, settings, docker.environ)

    async def test_in_a_fresh_container_of_the_image_named_at_launch(self, machine, user, docker):
        async with mcp_client(machine, "--fresh", "--image", WORKBENCH) as client:
            await fix_the_bug_and_commit(client)

            # With a terminal, git opens the real editor.
            amend = (await call(client, "job_start", command="git commit --amend", tty=True))["id"]
            await patiently(client, "job_output", matched, id=amend, pattern="hundredths")
            opened = await call(client, "job_output", id=amend)
            assert opened["screen"].startswith("Take percent as hundredths\n")
            await patiently(client, "job_input", ended, id=amend, text="cwTreat\x1b:wq\n")
            log = await call(client, "terminal", command="git log -1 --format=%s")
            assert log["output"] == "Treat percent as hundredths\n"
        await asyncio.to_thread(wait_until, lambda: not docker("ps", "--all", "--quiet"), timeout=120)

    async def test_from_a_snapshot_named_at_launch(self, machine, user):
        with user.session(fresh=True) as session:
            session.run("cd /srv; echo prepared >note")
            saved = session.snapshot()
        async with mcp_client(machine, "--snapshot", saved.id) as client:
            assert (await call(client, "read_file", path="note"))["content"] == "prepared\n"
