"""A real agent with a scripted model, and the SDK's sandbox calls."""

import asyncio
import io
import json
import re
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from agents import RunConfig, Runner
from agents.sandbox import (
    LocalSnapshotSpec,
    Manifest,
    SandboxAgent,
    SandboxPathGrant,
    SandboxRunConfig,
    errors,
)
from agents.sandbox.entries import File
from agents.sandbox.manifest import Environment
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from hermes_core import CommandRefused
from hermes_core.adapters.openai_agents import HermesSandboxClient, HermesSandboxClientOptions
from tests.frameworks.support import example
from tests.support.engines.engines import DEBIAN
from tests.support.machine import write


def model_that(decide, most_steps=30):
    """`decide` gets the tools' answers so far, and gives the next call, or else the final text."""

    def respond(call):
        answers = [item["output"] for item in call.input if item.get("type") == "function_call_output"]
        step = decide(answers)
        call_id = f"call-{len(answers)}"
        return [assistant_message(step) if isinstance(step, str) else function_call(*step, call_id=call_id)]

    return ScriptedModel([ModelStep.respond(respond) for _ in range(most_steps)])


def command(text, **options):
    return "exec_command", {"cmd": text, "yield_time_ms": 30_000, **options}


async def final_output(decide, **options):
    agent = SandboxAgent(name="agent", model=model_that(decide), **options)
    config = RunConfig(sandbox=SandboxRunConfig(client=HermesSandboxClient()))
    return (await Runner.run(agent, "go", run_config=config, max_turns=30)).final_output


def test_the_examples_in_the_docs_run(on_acmebox, capsys):
    model = model_that(lambda got: got[0].split()[-1] if got else command("wc -l <notes.txt"))
    exec(example("frameworks.md", "SandboxAgent").replace('"gpt-5"', "model"), {"model": model})
    assert capsys.readouterr().out == "3\n"
    exec(example("frameworks.md", "exposed_ports=("), {})
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\n", capsys.readouterr().out)
    assert on_acmebox.sandboxes() == {}


async def test_an_agent_talks_to_a_program_on_a_terminal(on_docker):
    program = "python3 -c \"import sys; print(sys.stdin.isatty(), int(input('Number? ')) * 2); sys.exit(3)\""

    def decide(answers):
        if not answers:
            return command(program, tty=True)
        if "exited" in answers[-1]:
            return "".join(answers)
        session_id = int(re.search(r"session ID (\d+)", answers[0])[1])
        text = "21\n" if "Number?" in answers[-1] else ""
        return "write_stdin", {"session_id": session_id, "chars": text, "yield_time_ms": 30_000}

    output = await final_output(decide)
    assert "True 42" in output and "exited with code 3" in output
    assert output.count("Number?") == 1


async def test_an_agent_runs_as_another_user_without_sudo(on_docker):
    output = await final_output(lambda got: got[0] if got else command("id -un"), run_as="dev")
    assert output.split()[-1] == "dev"


async def test_a_server_is_reached_only_on_a_port_that_was_listed(on_docker):
    client = HermesSandboxClient(settings={"terminal.network": "none"})
    manifest = Manifest(entries={"page": File(content=b"served")})
    options = HermesSandboxClientOptions(exposed_ports=(8000,))
    async with await client.create(manifest=manifest, options=options) as sandbox:
        server = await sandbox.pty_exec_start("python3 -m http.server 8000", yield_time_s=0)
        with pytest.raises(RuntimeError, match="stdin is not available"):
            await sandbox.pty_write_stdin(session_id=server.process_id, chars="x")
        url, page = (await sandbox.resolve_exposed_port(8000)).url_for("http"), None
        while not page:
            await asyncio.sleep(0.05)
            with suppress(OSError), urllib.request.urlopen(f"{url}page") as response:
                page = response.read()
        assert page == b"served"
        with pytest.raises(errors.ExposedPortUnavailableError):
            await sandbox.resolve_exposed_port(8001)
    with pytest.raises(OSError):
        urllib.request.urlopen(url)


async def test_a_saved_run_resumes_in_a_new_sandbox_with_its_workspace(on_docker, machine):
    client, data = HermesSandboxClient(), bytes(range(256)) * 20_000
    manifest = Manifest(
        entries={"once": File(content=b"", ephemeral=True)}, environment=Environment(value={"COLOUR": "red"})
    )
    snapshot, options = LocalSnapshotSpec(base_path=machine.work), HermesSandboxClientOptions(image=DEBIAN)
    async with await client.create(snapshot=snapshot, manifest=manifest, options=options) as first:
        await first.write(Path("d/data"), io.BytesIO(data))
        await first.exec("echo x >once; touch /tmp/outside; ln -s /workspace/d/data link")
        again = await client.resume(first.state)
        await again.start()
        assert (await again.exec("test -e /tmp/outside")).ok()
    saved = json.dumps(client.serialize_session_state(first.state))
    client = HermesSandboxClient()
    async with await client.resume(client.deserialize_session_state(json.loads(saved))) as second:
        assert (await second.read(Path("link"))).read() == data
        assert await second.read_bounded(Path("link"), max_bytes=3) == data[:3]
        looked = await second.exec("cat once; ls /usr/bin/git /tmp/outside; echo $COLOUR $PWD")
        assert looked.stdout == b"red /workspace\n"


async def test_failures_are_errors_of_the_sdk_and_no_exit_codes(on_docker, docker, machine):
    write(machine.managed / "config.yaml", "approvals: {deny: ['*forbidden*']}")
    client = HermesSandboxClient()
    sandbox = await client.create()
    await sandbox.start()
    for call in (sandbox.exec, sandbox.pty_exec_start):
        with pytest.raises(errors.ExecTransportError, match="denied") as refused:
            await call("touch forbidden")
        assert isinstance(refused.value.cause, CommandRefused)
    with pytest.raises(errors.ExecTimeoutError):
        await sandbox.exec("sleep 1000", timeout=1)
    with pytest.raises(errors.WorkspaceReadNotFoundError):
        await sandbox.read(Path("missing"))
    with pytest.raises(errors.WorkspaceArchiveWriteError):
        await sandbox.write(Path("mine"), io.BytesIO(), user="nobody")
    with pytest.raises(errors.PtySessionNotFoundError):
        await sandbox.pty_write_stdin(session_id=1, chars="")
    assert (await sandbox.exec("ls; ln -s /etc out")).stdout == b""
    with pytest.raises(errors.InvalidManifestPathError):
        await sandbox.read(Path("out/passwd"))
    sleeper = await sandbox.pty_exec_start("sleep 1000", yield_time_s=0)
    docker("rm", "--force", docker("ps", "-ql"))
    with pytest.raises(errors.ExecTransportError):
        await sandbox.exec("true")
    with pytest.raises(errors.ExecTransportError):
        await sandbox.pty_write_stdin(session_id=sleeper.process_id, chars="")
    assert not await sandbox.running()
    await client.delete(sandbox)


async def test_nothing_falls_back_to_the_host_or_gets_round_a_pin(on_acmebox, machine):
    with pytest.raises(errors.WorkspaceStartError, match="fresh sandbox"):
        await (await HermesSandboxClient("local").create()).start()
    grant = SandboxPathGrant(path="/data", host_path=str(machine.work))
    with pytest.raises(errors.WorkspaceStartError, match="host_path"):
        await HermesSandboxClient().create(manifest=Manifest(extra_path_grants=(grant,)))
    on_acmebox.pin(backend="acmebox")
    with pytest.raises(errors.WorkspaceStartError, match="administrator"):
        await (await HermesSandboxClient("docker").create()).start()
