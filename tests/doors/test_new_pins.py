"""A gateway and an MCP server that are already running follow the administrator's new pins."""

from pathlib import Path

import anyio
import pytest
from mcp.types import ElicitResult

from tests.support.doors import mcp_client
from tests.support.machine import wait_until, write

WHERE = "echo ${BACKEND:-host}"
SELECTION = "/api/tools/terminal/backend"

pytestmark = pytest.mark.usefixtures("box")


def pin(machine, terminal):
    write(machine.managed / "config.yaml", f"terminal: {{{terminal}}}")


async def until_moved(client):
    with anyio.fail_after(60):
        while True:
            result = await client.call_tool("job_list", {})
            if notices := result.structured_content["notices"]:
                return notices


@pytest.mark.slow
def test_a_session_in_another_profile_moves_and_its_job_ends(gateway, machine):
    write(machine.home / "profiles/other/config.yaml", "terminal: {backend: local}")
    session = gateway.open(profile="other")
    assert gateway.run(session, WHERE)["output"] == "host\n"
    job = gateway.post(f"{session}/jobs", json={"command": "sleep 600"}).json()["id"]
    pin(machine, "backend: box")
    wait_until(lambda: gateway.get(session).json()["backend"] == "box", timeout=60)
    wait_until(lambda: not gateway.get(f"{session}/jobs/{job}").json()["running"], timeout=60)
    assert "a cardboard box" in gateway.get(f"{session}/hints").json()["text"]
    result = gateway.run(session, WHERE)
    assert result["output"] == "box\n" and "administrator" in result["notices"][0]


def test_a_command_that_waited_for_approval_is_asked_about_its_new_place(gateway, machine):
    session = gateway.open(backend="local")
    with gateway.events(session, f"{WHERE} # risky", wait_for_approval=True) as events:
        first = next(events)
        pin(machine, "backend: box")
        wait_until(lambda: gateway.get(session).json()["backend"] == "box", timeout=60)
        gateway.post(f"/api/approvals/{first['id']}", json={"decision": "once"})
        second = next(events)
        assert (first["backend"], second["backend"]) == ("local", "box")
        gateway.post(f"/api/approvals/{second['id']}", json={"decision": "once"})
        assert list(events)[-1]["output"] == "box\n"


def test_the_selection_s_revision_changes_only_with_the_settings(gateway, machine):
    seen = [gateway.get(SELECTION).json()]
    assert gateway.get(SELECTION).json() == seen[0]
    write(machine.home / ".env", "BOX_TOKEN=a-new-credential")
    seen.append(gateway.get(SELECTION).json())
    pin(machine, "backend: box")
    seen.append(gateway.get(SELECTION).json())
    assert len({each["revision"] for each in seen}) == 3
    assert [(each["backend"], each["pinned"]) for each in seen[1:]] == [("box", False), ("box", True)]


def test_one_session_reloads_alone(gateway, machine):
    first, second = gateway.open(), gateway.open()
    write(machine.home / "config.yaml", "terminal: {backend: local}")
    assert gateway.post(f"{first}/reload").json()["backend"] == "local"
    assert gateway.get(second).json()["backend"] == "box"
    write(machine.home / "config.yaml", "terminal: {backend: absent}")
    assert "absent" in gateway.post(f"{first}/reload").json()["detail"]
    assert gateway.get(first).status_code == 404


@pytest.mark.slow
@pytest.mark.anyio
async def test_an_mcp_server_moves_and_corrects_its_instructions_once(machine):
    write(machine.home / "config.yaml", "terminal: {backend: local}")
    async with mcp_client(machine) as client:
        assert (await client.call_tool("terminal", {"command": WHERE})).structured_content[
            "output"
        ] == "host\n"
        pin(machine, "backend: box, max_output_bytes: 2000")
        told = "\n".join(await until_moved(client))
        assert "administrator" in told and "a cardboard box" in told
        result = (await client.call_tool("terminal", {"command": WHERE})).structured_content
        assert result["output"] == "box\n" and "cardboard" not in str(result["notices"])


@pytest.mark.slow
@pytest.mark.anyio
async def test_an_mcp_server_obeys_a_newly_pinned_output_limit(machine):
    write(machine.home / "config.yaml", "terminal: {backend: local}")
    write(machine.work / "long", "x" * 9000)
    async with mcp_client(machine) as client:
        pin(machine, "backend: box, max_output_bytes: 2000")
        await until_moved(client)
        assert (await client.call_tool("terminal", {"command": "cat long"})).structured_content["truncated"]
        assert (await client.call_tool("read_file", {"path": "long"})).structured_content[
            "next_offset"
        ] == 2000


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_an_mcp_approval_holds_only_for_the_backend_that_it_named(machine, mode):
    write(machine.home / "config.yaml", "terminal: {backend: local}")

    async def answer(context, request):
        if "on local" not in request.message:
            return ElicitResult(action="decline")
        pin(machine, "backend: box")
        await anyio.to_thread.run_sync(wait_until, lambda: not Path(f"/proc/{shell}").exists(), 60)
        return ElicitResult(action="accept", content={"approve": True})

    async with mcp_client(machine, mode=mode, elicitation_callback=answer) as client:
        shell = int((await client.call_tool("terminal", {"command": "echo $$"})).structured_content["output"])
        assert (await client.call_tool("terminal", {"command": "touch risky"})).is_error
    assert not (machine.work / "risky").exists()
