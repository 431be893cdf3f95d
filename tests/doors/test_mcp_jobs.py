"""Talking to jobs over MCP, and what a model is told about the tools."""

import pytest
from mcp.types import ElicitResult

from tests.doors.test_mcp import both_protocols, call, failure
from tests.doors.test_mcp_coding import ended, patiently, waiting
from tests.support.doors import mcp_client
from tests.support.machine import write

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("box")]


async def test_every_argument_is_described_and_none_chooses_the_sandbox(machine):
    async with mcp_client(machine) as client:
        tools = (await client.list_tools()).tools
        assert "network" not in client.instructions and "tty" in client.instructions
    arguments = {
        (tool.name, name): schema
        for tool in tools
        for name, schema in tool.input_schema["properties"].items()
    }
    assert all(schema["description"].endswith(".") for schema in arguments.values())
    assert all(tool.description and "Args:" not in tool.description for tool in tools)
    assert '"\\u0003" is Ctrl-C' in arguments["job_input", "text"]["description"]
    assert not {"fresh", "image", "snapshot", "backend", "answer"} & {name for _, name in arguments}


@pytest.mark.parametrize("option", [["--fresh"], ["--image", "debian"], ["--snapshot", "absent"]])
def test_a_choice_that_the_backend_cannot_honour_stops_the_server(machine, option):
    write(machine.home / "config.yaml", "terminal: {backend: local}")
    done = machine.hermes("mcp", *option)
    assert (done.returncode, done.stdout) == (1, "")
    assert option[0].removeprefix("--") in done.stderr and "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("options", "seen"), [([], "b\n"), (["--raw-output"], "\x1b[1ma\rb\n")])
async def test_output_is_clean_unless_that_is_turned_off_at_launch(machine, options, seen):
    command = r"printf '\033[1ma\rb\n'"
    async with mcp_client(machine, *options) as client:
        assert (await call(client, "terminal", command=command))["output"] == seen
        job = await call(client, "job_start", command=command)
        assert (await patiently(client, "job_output", ended, id=job["id"]))["output"] == seen


async def test_text_that_looks_like_json_stays_text(machine):
    async with mcp_client(machine) as client:
        await call(client, "write_file", path="null", content="[1]")
        await call(client, "edit_file", path="null", old="[1]", new="null")
        job = await call(client, "job_start", command="cat null; sleep 600")
        await patiently(
            client, "job_output", lambda got: got["matched"] == "null", id=job["id"], pattern="null"
        )


@pytest.mark.slow
@both_protocols
async def test_the_user_is_asked_about_an_edit_and_about_a_line_typed_in_pieces(machine, mode):
    answers, questions = [False, True, False, True], []

    async def answer(context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={"approve": answers.pop(0)})

    file = write(machine.work / "risky.txt", "old")
    async with mcp_client(machine, mode=mode, elicitation_callback=answer) as client:
        assert "not approved" in await failure(client, "edit_file", path=file.name, old="old", new="no")
        await call(client, "edit_file", path=file.name, old="old", new="new")
        shell = (await call(client, "job_start", command="sh", tty=True))["id"]
        await patiently(client, "job_output", waiting, id=shell)
        await call(client, "job_input", id=shell, text="echo 1 >>ris")
        assert "not approved" in await failure(client, "job_input", id=shell, text="ky\n")
        await patiently(client, "job_input", waiting, id=shell, text="\x03")
        await patiently(client, "job_input", waiting, id=shell, text="echo 2 >>risky\n")
    assert (file.read_text(), (machine.work / "risky").read_text()) == ("new", "2\n")
    assert "cat > risky.txt" in questions[0] and "echo 1 >>risky" in questions[2] and not answers
