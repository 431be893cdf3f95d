"""Calls that a client sends without waiting for answers, and what the model is told."""

import json

import pytest

from tests.doors.wire import peak_memory, pipeline
from tests.support.doors import teardowns
from tests.support.machine import wait_until, write
from tests.support.processes import name_of, parent_of, running, unique_sleep

UNTIL_GO = "touch started; until [ -e go ]; do sleep 0.1; done"


@pytest.fixture
def client(machine):
    with pipeline(machine) as client:
        yield client


def terminal(command):
    return "terminal", {"command": command}


def write_file(path, content):
    return "write_file", {"path": path, "content": content}


def read_file(path):
    return "read_file", {"path": path}


def test_what_is_cancelled_before_its_turn_never_runs(client, machine):
    first, *queued = client.send(
        terminal(UNTIL_GO),
        ("job_start", {"command": "touch job"}),
        write_file("file", ""),
        terminal("touch late"),
    )
    wait_until((machine.work / "started").exists)
    client.cancel(*queued)
    assert client.call("job_list")["jobs"] == []
    (machine.work / "go").touch()
    assert client.answer(first)["exit_code"] == 0
    assert client.call("terminal", command="ls")["output"].split() == ["go", "started"]
    assert client.call("job_list")["jobs"] == []


@pytest.mark.slow
def test_the_next_call_waits_until_a_cancelled_command_has_stopped(client, machine):
    stubborn = "sh -c 'trap \"\" INT TERM; touch started; while :; do echo old >file; done'"
    first, second = client.send(terminal(stubborn), write_file("file", "new"))
    wait_until((machine.work / "started").exists)
    client.cancel(first)
    client.answer(second)
    assert client.call("terminal", command="cat file")["output"] == "new"


def test_writes_reads_and_commands_keep_their_order(client):
    calls = [each for n in range(20) for each in (write_file("n", str(n)), read_file("n"), terminal("cat n"))]
    answers = client.together(*calls)
    assert [each["content"] for each in answers[1::3]] == [str(n) for n in range(20)]
    assert [each["output"] for each in answers[2::3]] == [str(n) for n in range(20)]


def test_a_look_sees_the_quick_call_before_it(client):
    client.call("terminal", command="true")
    _, part = client.together(terminal("sleep 0.2; echo made >file"), read_file("file"))
    assert (part["content"], part["notices"]) == ("made\n", [])
    job, listed = client.together(("job_start", {"command": "sleep 600"}), ("job_list", {}))
    assert [each["id"] for each in listed["jobs"]] == [job["id"]]
    _, after = client.together(("job_kill", {"id": job["id"]}), ("job_output", {"id": job["id"]}))
    assert not after["running"]


@pytest.mark.slow
def test_reads_and_job_calls_do_not_wait_for_a_long_command(client, machine):
    job = client.call("job_start", command="echo hi; sleep 600")["id"]
    (command,) = client.send(terminal(UNTIL_GO))
    wait_until((machine.work / "started").exists)
    assert "earlier terminal call had not finished" in client.call("read_file", path="started")["notices"][0]
    assert "earlier terminal call had not finished" in client.call("read_file", path="not yet")
    assert client.call("job_output", id=job, wait=0.2)["output"] == "hi\n"
    assert client.call("job_kill", id=job)["killed"]
    assert len(client.call("job_list")["jobs"]) == 1
    (machine.work / "go").touch()
    assert client.answer(command)["exit_code"] == 0


@pytest.mark.slow
def test_pending_waits_hold_up_neither_a_command_nor_the_exit(client):
    sleep = unique_sleep()
    job = client.call("job_start", command=sleep)["id"]
    waits = client.send(*[("job_output", {"id": job, "wait": 50})] * 45)
    assert client.call("terminal", command="echo hi")["output"] == "hi\n"
    assert not client.answers.keys() & waits
    client.process.stdin.close()
    assert client.process.wait(25) == 0
    assert not running(sleep)


def test_file_calls_are_in_the_audit_log_once_each_refused_or_not(machine, box):
    write(machine.home / "config.yaml", "terminal: {backend: box}\naudit: {enabled: true}")
    with pipeline(machine) as client:
        client.together(write_file("risky", "x"), write_file("plain", "x" * 60_000), read_file("plain"))
    lines = map(json.loads, (machine.home / "logs/audit.jsonl").read_text().splitlines())
    assert [(line["operation"], line["command"], line["verdict"]) for line in lines] == [
        ("write_file", "cat > risky", "refused"),
        ("write_file", "cat > plain", "allowed"),
        ("read_file", "cat plain", "allowed"),
    ]


def test_a_rule_about_a_whole_path_holds_for_a_relative_one(machine):
    write(machine.home / "config.yaml", f"approvals: {{deny: ['cat {machine.work}/keys/*']}}")
    write(machine.work / "keys/one", "secret")
    with pipeline(machine) as client:
        assert "denied" in client.call("read_file", path="keys/one")


@pytest.mark.slow
def test_a_part_of_a_huge_file_is_read_without_the_rest(client, machine):
    server = parent_of(parent_of(int(client.call("terminal", command="echo $PPID")["output"])))
    assert name_of(server).startswith("python")  # `hermes mcp` works in a child of the process that we see
    size, before = 200_000_000, peak_memory(server)
    with (machine.work / "huge").open("wb") as file:
        file.seek(size)
        file.write(b"end")
    assert client.call("read_file", path="huge")["total_bytes"] == size + 3
    last = client.call("read_file", path="huge", offset=size)
    assert (last["content"], last["truncated"]) == ("end", False)
    beyond = client.call("read_file", path="huge", offset=2 * size)
    assert (beyond["content"], beyond["total_bytes"]) == ("", size + 3)
    assert peak_memory(server) - before < size / 2


@pytest.mark.slow
def test_whichever_tool_comes_next_says_that_the_sandbox_was_stopped(machine, box):
    write(machine.home / "config.yaml", "terminal: {backend: box, lifetime_seconds: 1}")
    with pipeline(machine) as client:
        job = client.call("job_start", command="true")["id"]
        for tool, arguments in [
            write_file("file", ""),
            read_file("file"),
            read_file("absent"),
            ("job_start", {"command": "true"}),
            ("job_output", {"id": job}),
            ("job_kill", {"id": job}),
            ("job_list", {}),
        ]:
            earlier = teardowns(machine)
            assert client.call("terminal", command="true")["notices"] == []
            wait_until(lambda earlier=earlier: teardowns(machine) > earlier)
            answer = client.call(tool, **arguments)
            assert "stopped while idle" in (answer if isinstance(answer, str) else answer["notices"][0])
