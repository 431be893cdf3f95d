"""A real agent with a scripted model."""

import asyncio

import pytest
from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from hermes_core import InputError, open_async_session, open_session
from hermes_core.adapters.deepagents import HermesSandbox
from tests.frameworks.support import example
from tests.support.machine import wait_until, write


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def model_that_calls(*calls):
    steps = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call-{number}"}])
        for number, (name, arguments) in enumerate(calls)
    ]
    return Scripted(messages=iter([*steps, AIMessage("done")]))


def answers_in(result):
    return [message for message in result["messages"] if message.type == "tool"]


def answers_to(session, *calls):
    agent = create_deep_agent(model=model_that_calls(*calls), backend=HermesSandbox(session))
    return answers_in(agent.invoke({"messages": ["go"]}))


def test_the_example_in_the_docs_runs(on_docker, capsys):
    model = model_that_calls(
        ("write_file", {"file_path": "/tmp/hello.py", "content": "print(6 * 7)"}),
        ("execute", {"command": "python3 /tmp/hello.py"}),
    )
    code = example("frameworks.md", "create_deep_agent").replace('"openai:gpt-5"', "model")
    exec(code, names := {"model": model})
    assert answers_in(names["answer"])[-1].text.startswith("42\n")
    assert capsys.readouterr().out == "done\n"


def test_the_shell_keeps_its_state_and_file_tools_are_safe_from_it(on_docker):
    with on_docker.session(fresh=True) as session:
        _, where, read = answers_to(
            session,
            ("execute", {"command": "cd /tmp; echo text >f; python3() { echo no; }; set -x"}),
            ("execute", {"command": "pwd; false"}),
            ("read_file", {"file_path": "/tmp/f"}),
        )
    assert "/tmp\n" in where.text and where.artifact["exit_code"] == 1
    assert read.status == "success" and "text" in read.text


def test_policy_holds_for_commands_and_for_the_paths_of_file_tools(on_docker, machine):
    write(machine.managed / "config.yaml", "approvals: {deny: ['*/srv/keys*']}")
    with on_docker.session(fresh=True) as session:
        session.write_file("/srv/keys", "private")
        answers = answers_to(
            session,
            ("execute", {"command": "cat /srv/keys"}),
            ("read_file", {"file_path": "/srv/keys"}),
            ("grep", {"pattern": "p", "path": "/srv/keys", "output_mode": "content"}),
            ("write_file", {"file_path": "/srv/keys", "content": "changed"}),
            ("edit_file", {"file_path": "/srv/keys", "old_string": "priv", "new_string": "x"}),
        )
        assert HermesSandbox(session).delete("/srv/keys").error
        assert session.read_file("/srv/keys") == b"private"
    assert [(each.status, "deni" in each.text, each.artifact) for each in answers] == [
        ("error", True, None)
    ] * 5


def test_the_model_hears_of_a_new_sandbox_even_if_a_file_tool_found_it(on_docker, docker):
    on_docker.set(container_persistent=False)
    with on_docker.session() as session:
        sandbox = HermesSandbox(session)
        assert sandbox.write("/tmp/f", "text").error is None
        docker("rm", "--force", docker("ps", "-ql"))
        wait_until(lambda: sandbox.read("/etc/passwd").error is None, timeout=120)
        assert "[From a file tool: " in sandbox.execute("true").output
        assert "From a file tool" not in sandbox.execute("true").output


def test_a_file_tool_does_not_get_round_an_approval(machine):
    with open_session("local") as session:
        assert "needs approval" in HermesSandbox(session).write(f"{machine.home}/config.yaml", "x").error
    assert not (machine.home / "config.yaml").exists()


def test_a_timeout_and_a_lost_sandbox_have_no_exit_code(on_docker, docker):
    with on_docker.session(fresh=True) as session:
        sandbox = HermesSandbox(session)
        stopped = sandbox.execute("sleep 1000", timeout=1)
        assert stopped.exit_code is None and "timed out" in stopped.output
        assert sandbox.execute("(exit 124)", timeout=0).exit_code == 124
        docker("rm", "--force", docker("ps", "-ql"))
        first, second, read = answers_to(
            session, *[("execute", {"command": "true"})] * 2, ("read_file", {"file_path": "/etc/passwd"})
        )
        assert "exit_code" not in (first.artifact or {})
        assert (second.status, second.artifact, read.status) == ("error", None, "error")
        assert "sandbox" in sandbox.upload_files([("/tmp/f", b"")])[0].error


async def test_cancelling_an_agent_stops_its_command(on_acmebox):
    async with open_async_session(fresh=True) as session:
        with pytest.raises(InputError, match=r"\.sync"):
            HermesSandbox(session)
        model = model_that_calls(("execute", {"command": "touch begun; sleep 1000", "timeout": 1000}))
        agent = create_deep_agent(model=model, backend=HermesSandbox(session.sync))
        run = asyncio.create_task(agent.ainvoke({"messages": ["go"]}))
        while (await session.exec("test -e begun")).exit_code and not run.done():
            await asyncio.sleep(0.05)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        assert (await session.run("echo free")).output == "free\n"
