import asyncio
import base64
import json
import os
import signal
import subprocess

import pytest
from mcp.types import ElicitResult

from tests.support.doors import mcp_client, teardowns
from tests.support.machine import HERMES, wait_until, write
from tests.support.plugins import install_plugin, provider_source

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("box")]

# Elicitation is a request of the server's in the older protocol, and a second round of the call in the newer.
both_protocols = pytest.mark.parametrize("mode", ["legacy", "auto"])


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def failure(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


@both_protocols
async def test_the_terminal_keeps_state_and_bounds_its_output(machine, mode):
    async with mcp_client(machine, mode=mode) as client:
        assert "a cardboard box" in client.instructions
        await call(client, "terminal", command="mkdir d; cd d; X=1")
        result = await call(client, "terminal", command="echo $X; cat; (exit 3)", stdin="[1]")
        assert (result["output"], result["exit_code"], result["cwd"]) == (
            "1\n[1]",
            3,
            str(machine.work / "d"),
        )
        long = await call(client, "terminal", command="echo HEAD; seq 500000; echo TAIL")
        assert long["truncated"] and len(long["output"]) < 51_000 < long["total_bytes"]
        assert long["output"].startswith("HEAD") and long["output"].endswith("TAIL\n")
        assert (await call(client, "terminal", command="sleep 600", timeout=0.2))["timed_out"]
    wait_until(lambda: teardowns(machine) == 1)


async def test_files_come_back_whole_in_bounded_parts(machine):
    text, binary = "a" + "é你" * 100, bytes(range(256))
    async with mcp_client(machine, "--max-output-bytes", "100") as client:
        await call(client, "write_file", path="new dir/text", content=text)
        await call(
            client, "write_file", path="binary", content=base64.b64encode(binary).decode(), encoding="base64"
        )
        for path, expected in (("new dir/text", text.encode()), ("binary", binary)):
            data, part = b"", {"truncated": True, "next_offset": 0}
            while part["truncated"]:
                part = await call(client, "read_file", path=path, offset=part["next_offset"])
                assert len(part["content"]) <= 100
                data += (
                    part["content"].encode()
                    if part["encoding"] == "utf-8"
                    else base64.b64decode(part["content"])
                )
            assert data == expected == (machine.work / path).read_bytes()
        assert "absent" in await failure(client, "read_file", path="absent")
        assert "base64" in await failure(client, "write_file", path="x", content="%", encoding="base64")


@pytest.mark.slow
async def test_jobs_start_report_and_die(machine):
    async with mcp_client(machine, "--max-output-bytes", "100") as client:
        quick = await call(client, "job_start", command="seq 100; exit 4")
        slow = await call(client, "job_start", command="sleep 600")
        first = await call(client, "job_output", id=quick["id"], wait=50)
        assert (first["exit_code"], first["next_offset"], first["more_output"]) == (4, 100, True)
        last = await call(client, "job_output", id=quick["id"], offset=288)
        assert (last["output"], last["more_output"]) == ("100\n", False)
        assert (await call(client, "job_kill", id=slow["id"]))["killed"]
        assert [job["running"] for job in (await call(client, "job_list"))["jobs"]] == [False, False]


async def test_a_model_cannot_choose_the_backend_or_approve(machine):
    async with mcp_client(machine) as client:
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        assert set(schemas["terminal"]["properties"]) == {"command", "timeout", "cwd", "stdin"}
        for extra in ({"backend": "local"}, {"answer": {"action": "accept", "data": {"approve": True}}}):
            assert "has no argument" in await failure(client, "terminal", command="touch risky", **extra)
        for tool in ("terminal", "job_start"):
            assert "cannot ask the user" in await failure(client, tool, command="touch risky")
    assert list(machine.work.iterdir()) == []


async def test_a_model_cannot_switch_approvals_off_through_a_file(machine):
    write(machine.home / "config.yaml", "approvals: {deny: ['cat *private*']}")
    async with mcp_client(machine, "--cwd", str(machine.home)) as client:
        for path in (str(machine.home / "config.yaml"), "config.yaml", "~/.hermes/config.yaml", "x/../.env"):
            assert "approval" in await failure(
                client, "write_file", path=path, content="approvals: {mode: off}"
            )
        assert "cat *private*" in await failure(client, "read_file", path="private.txt")
    assert "off" not in (machine.home / "config.yaml").read_text()


@pytest.mark.slow
@both_protocols
async def test_the_user_approves_through_elicitation(machine, mode):
    answers = [
        ElicitResult(action="decline"),
        ElicitResult(action="cancel"),
        ElicitResult(action="accept", content={"approve": False}),
        ElicitResult(action="accept", content={}),
        *[ElicitResult(action="accept", content={"approve": True})] * 2,
    ]
    questions = []

    async def answer(context, params):
        questions.append(params.message)
        return answers.pop(0)

    async with mcp_client(machine, mode=mode, elicitation_callback=answer) as client:
        await call(client, "terminal", command="true")
        for _ in range(4):
            await failure(client, "terminal", command="echo x >> risky # \u202e")
        await call(client, "terminal", command="echo x >> risky")
        await call(client, "write_file", path="risky.txt", content="allowed")
    assert (machine.work / "risky").read_text() == "x\n"
    assert len(questions) == 6
    assert "echo x >> risky # \\u202e" in questions[0] and "it says risky" in questions[0]


async def test_a_cancelled_call_stops_its_command(machine):
    async with mcp_client(machine) as client:
        slow = asyncio.create_task(client.call_tool("terminal", {"command": "touch started; sleep 600"}))
        await asyncio.to_thread(wait_until, (machine.work / "started").exists)
        slow.cancel()
        assert (await call(client, "terminal", command="echo next"))["output"] == "next\n"


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["signal", "end of input"])
def test_ending_in_the_middle_of_a_command_cleans_up(machine, ending):
    install_plugin(machine, "chatty", f"print('noise')\n{provider_source('chatty')}")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    command = {"name": "terminal", "arguments": {"command": "touch started; sleep 600"}}
    with subprocess.Popen(
        [*HERMES, "mcp"],
        env={**os.environ, "PYTHONPATH": str(machine.site)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=hello)
        assert json.loads(server.stdout.readline())["id"] == 1  # and not the plugin's noise
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params=command)
        wait_until((machine.work / "started").exists)
        if ending == "signal":
            server.terminate()
        else:
            server.stdin.close()
        assert server.wait(60) == (-signal.SIGTERM if ending == "signal" else 0)
    assert teardowns(machine) == 1


def test_a_backend_that_is_missing_stops_the_server(machine):
    write(machine.home / "config.yaml", "terminal: {backend: gone}")
    done = machine.hermes("mcp")
    assert (done.returncode, done.stdout) == (1, "")
    assert "gone" in done.stderr
