import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.doors import serving, teardowns
from tests.support.machine import wait_until, write

UNTIL_GO = "until [ -e go ]; do sleep 0.1; done"


def is_gone(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    return False


def test_a_session_keeps_its_state_until_it_is_closed(gateway, machine):
    session = gateway.open()
    gateway.run(session, "mkdir d; cd d; X=1")
    result = gateway.run(session, 'echo "$X $Y $(cat)"; (exit 3)', env={"Y": "2"}, stdin="é")
    assert (result["output"], result["exit_code"], result["backend"]) == ("1 2 é\n", 3, "box")
    assert [each["cwd"] for each in gateway.get("/api/sessions").json()] == [str(machine.work / "d")]
    assert "a cardboard box" in gateway.get(f"{session}/hints").json()["text"]
    assert gateway.run(session, "sleep 600", timeout=0.2)["timed_out"]

    assert gateway.delete(session).status_code == 204
    assert teardowns(machine) == 1
    assert gateway.get("/api/sessions").json() == []
    assert gateway.post(f"{session}/run", json={"command": "true"}).status_code == 404


def test_a_named_session_is_resumed_and_cannot_be_opened_twice(gateway):
    session = gateway.open(name="build")
    gateway.run(session, "export X=kept")
    assert gateway.post("/api/sessions", json={"name": "build"}).status_code == 409
    gateway.delete(session)
    assert gateway.run(gateway.open(name="build"), "echo $X")["output"] == "kept\n"


def test_output_arrives_while_the_command_runs(gateway, machine):
    with gateway.events(gateway.open(), f"echo first; {UNTIL_GO}; echo last") as events:
        assert next(events) == {"type": "output", "text": "first\n"}
        (machine.work / "go").touch()
        *rest, result = events
    assert "".join(event["text"] for event in rest) == "last\n"
    assert (result["type"], result["exit_code"]) == ("result", 0)


def test_a_stream_carries_all_of_an_output_that_the_result_cuts(gateway):
    with gateway.events(gateway.open(), "seq 500000") as events:
        *output, result = events
    assert "".join(event["text"] for event in output).split() == [str(n) for n in range(1, 500001)]
    assert result["truncated"]


def test_cancel_stops_the_command_and_spares_the_session(gateway):
    session = gateway.open()
    assert gateway.post(f"{session}/cancel").json() == {"cancelled": False}
    gateway.run(session, "X=1")
    with gateway.events(session, "echo started; sleep 600") as events:
        next(events)
        assert gateway.get(session).json()["busy"]
        assert gateway.post(f"{session}/cancel").json() == {"cancelled": True}
        assert list(events)[-1]["cancelled"]
    assert gateway.run(session, "echo $X")["output"] == "1\n"


def test_a_client_that_leaves_takes_its_command_along(gateway):
    with gateway.events(gateway.open(), "sh -c 'echo $$; exec sleep 600'") as events:
        pid = next(events)["text"]
    wait_until(lambda: is_gone(pid))


def test_files_travel_as_exact_bytes(gateway, machine):
    files, name, data = f"{gateway.open()}/files", "new dir/it's $(a) é.bin", bytes(range(256)) * 999
    assert gateway.put(files, params={"path": name}, content=data).status_code == 204
    assert (machine.work / name).read_bytes() == data
    assert gateway.get(files, params={"path": name}).content == data
    assert gateway.get(files, params={"path": "absent"}).json()["error"] == "FileError"


def test_jobs_start_report_and_die(gateway):
    jobs = f"{gateway.open()}/jobs"
    quick, slow = (
        gateway.post(jobs, json={"command": c}).json()["id"] for c in ("echo hi; exit 4", "sleep 600")
    )
    assert gateway.get(f"{jobs}/{quick}", params={"wait": 60}).json()["exit_code"] == 4
    assert gateway.get(f"{jobs}/{quick}/output", params={"offset": 1}).json() == {
        "text": "i\n",
        "next_offset": 3,
        "notices": [],
    }
    assert gateway.get(f"{jobs}/{slow}", params={"wait": 0.1}).json()["running"]
    assert gateway.delete(f"{jobs}/{slow}").json()["killed"]
    assert [job["running"] for job in gateway.get(jobs).json()] == [False, False]
    assert gateway.get(f"{jobs}/nosuch").status_code == 400
    assert gateway.post(jobs, json={"command": "touch risky"}).status_code == 403


def test_an_approval_counts_once_or_for_the_session(gateway, machine):
    session = gateway.open()
    for decision, outcome in [("deny", "error"), ("once", "result"), ("session", "result")]:
        with gateway.events(session, "echo x >> risky", wait_for_approval=True) as events:
            question = next(events)
            assert question.pop("type") == "approval"
            assert gateway.get("/api/approvals").json() == [question]
            answer = f"/api/approvals/{question['id']}"
            assert gateway.post(answer, json={"decision": decision}).status_code == 204
            assert gateway.post(answer, json={"decision": "once"}).status_code == 404
            assert [event["type"] for event in events] == [outcome]
    gateway.run(session, "echo x >> risky")
    assert (machine.work / "risky").read_text() == "x\n" * 3
    assert gateway.post(f"{gateway.open()}/run", json={"command": "echo x >> risky"}).status_code == 403


def test_a_question_that_is_cancelled_or_unanswered_is_a_refusal(gateway, machine):
    session = gateway.open()
    with gateway.events(session, "touch risky", wait_for_approval=True) as events:
        next(events)
        gateway.post(f"{session}/cancel")
        assert next(events)["error"] == "CommandRefused"
    write(machine.home / "config.yaml", "terminal: {backend: box}\napprovals: {timeout: 0.2}")
    response = gateway.post(
        f"{gateway.open()}/run", json={"command": "touch risky", "wait_for_approval": True}
    )
    assert "Nobody approved" in response.json()["detail"]
    assert gateway.get("/api/approvals").json() == []
    assert not (machine.work / "risky").exists()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_cleans_up_every_sandbox(gateway, machine, number):
    job = gateway.open()
    gateway.post(f"{job}/jobs", json={"command": "echo $$ > pid.new; mv pid.new pid; sleep 600"})
    wait_until((machine.work / "pid").exists)
    with (
        gateway.events(gateway.open(), "sh -c 'echo $$; exec sleep 600'") as running,
        gateway.events(gateway.open(), "touch risky", wait_for_approval=True) as asking,
    ):
        pid = next(running)["text"]
        next(asking)
        gateway.process.send_signal(number)
        assert list(running)[-1]["cancelled"]
        assert next(asking)["type"] == "error"
    assert gateway.process.wait(60) == 0
    assert teardowns(machine) >= 1
    wait_until(lambda: is_gone(pid) and is_gone((machine.work / "pid").read_text()))


@pytest.mark.slow
def test_200_sessions_run_at_once_and_block_no_other(machine):
    os.mkfifo(gate := machine.work / "gate")
    usual_limit = ["sh", "-c", 'ulimit -Sn 256; exec "$@"', "sh"]
    with (
        ThreadPoolExecutor(200) as pool,
        serving(machine, prefix=usual_limit) as gateway,
        open(os.open(gate, os.O_RDWR), "wb", buffering=0) as opener,
    ):
        sessions = [gateway.open() for _ in range(200)]
        command = ": > waiting-$N; read -r <gate; echo $N"
        runs = [pool.submit(gateway.run, s, command, env={"N": str(n)}) for n, s in enumerate(sessions)]
        wait_until(lambda: len(list(machine.work.glob("waiting-*"))) == 200, timeout=150)

        assert gateway.run(gateway.open(), "echo free")["output"] == "free\n"
        assert sum(each["busy"] for each in gateway.get("/api/sessions").json()) == 200
        opener.write(b"\n" * 200)
        assert [run.result()["output"] for run in runs] == [f"{n}\n" for n in range(200)]
