import os
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.doors import serving
from tests.support.machine import wait_until
from tests.support.processes import running, unique_sleep


def execute(gateway, session, command, **body):
    response = gateway.post(f"{session}/exec", json={"command": command, **body})
    assert response.status_code == 200, response.text
    done = response.json()
    return done | {name: b64decode(done[f"{name}_base64"]) for name in ("stdout", "stderr")}


def test_exec_keeps_the_streams_apart_and_exact(gateway):
    session, data = gateway.open(), bytes(range(256))
    script = r"cat; printf '\377\0' >&2; exit 3"
    done = execute(gateway, session, script, stdin_base64=b64encode(data).decode())
    assert (done["stdout"], done["stderr"], done["exit_code"]) == (data, b"\xff\0", 3)
    assert execute(gateway, session, ["printf", "%s|", "a b", "$HOME"])["stdout"] == b"a b|$HOME|"
    assert execute(gateway, session, ["cat"], stdin="é")["stdout"] == "é".encode()
    assert execute(gateway, session, "sleep 600", timeout=0.2)["timed_out"]


def test_exec_starts_from_the_shell_and_leaves_it_alone(gateway, machine):
    session = gateway.open()
    gateway.run(session, "mkdir -p a/b; cd a; export X=1")
    done = execute(gateway, session, 'echo "$PWD $X $Y"; export X=9', cwd="b", env={"Y": "2"})
    assert done["stdout"].decode() == f"{machine.work}/a/b 1 2\n"
    assert gateway.run(session, 'echo "$PWD $X"')["output"] == f"{machine.work}/a 1\n"


def test_a_wrong_exec_request_runs_nothing(gateway, machine):
    route = f"{gateway.open()}/exec"
    for body, status in [
        ({"command": []}, 400),
        ({"command": ["touch", 1]}, 422),
        ({"stdin_base64": "%é"}, 422),
        ({"stdin_base64": "", "stdin": ""}, 422),
        ({"user": "a b"}, 400),
        ({"cwd": "absent"}, 400),
    ]:
        assert gateway.post(route, json={"command": "touch ran", **body}).status_code == status, body
    assert not (machine.work / "ran").exists()


def test_a_user_that_the_backend_cannot_become_is_not_implemented(machine):
    unprivileged = [] if os.getuid() else ["setpriv", "--bounding-set=-setuid,-setgid"]
    with serving(machine, prefix=unprivileged) as gateway:
        response = gateway.post(f"{gateway.open()}/exec", json={"command": "id", "user": "54321"})
    assert (response.status_code, response.json()["error"]) == (501, "Unsupported")


def test_exec_needs_approval_as_a_command_does(gateway, machine):
    session, argv = gateway.open(), ["touch", "risky"]
    assert gateway.post(f"{session}/exec", json={"command": argv}).status_code == 403
    with ThreadPoolExecutor() as pool:
        done = pool.submit(execute, gateway, session, argv, wait_for_approval=True)
        wait_until(lambda: gateway.get("/api/approvals").json())
        (question,) = gateway.get("/api/approvals").json()
        assert question["command"] == "touch risky" and not (machine.work / "risky").exists()
        gateway.post(f"/api/approvals/{question['id']}", json={"decision": "once"})
        assert done.result()["exit_code"] == 0
    assert (machine.work / "risky").exists()


def test_cancel_and_a_client_that_leaves_both_stop_a_process(gateway):
    session, sleep = gateway.open(), unique_sleep()
    with ThreadPoolExecutor() as pool:
        done = pool.submit(execute, gateway, session, sleep)
        wait_until(lambda: running(sleep))
        assert gateway.post(f"{session}/cancel").json() == {"cancelled": True}
        assert done.result()["cancelled"]
    with pytest.raises(httpx.ReadTimeout):
        gateway.post(f"{session}/exec", json={"command": sleep}, timeout=1)
    wait_until(lambda: not running(sleep) and not gateway.get(session).json()["busy"])


def test_a_wait_for_a_job_ends_with_its_client_or_its_session(gateway):
    session = gateway.open()
    job = f"{session}/jobs/" + gateway.post(f"{session}/jobs", json={"command": "sleep 600"}).json()["id"]
    with pytest.raises(httpx.ReadTimeout):
        gateway.get(job, params={"wait": 300}, timeout=0.5)
    wait_until(lambda: not gateway.get(session).json()["busy"])
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(gateway.get, job, params={"wait": 300})
        wait_until(lambda: gateway.get(session).json()["busy"])
        gateway.delete(session)
        assert (waiting.result().status_code, waiting.result().json()["error"]) == (409, "Cancelled")


def test_processes_files_and_jobs_do_not_wait_for_the_command(machine):
    with serving(machine) as gateway, gateway.events(session := gateway.open(), "echo; sleep 600") as events:
        next(events)
        with ThreadPoolExecutor(50) as pool:
            echoes = pool.map(lambda n: execute(gateway, session, ["echo", str(n)])["stdout"], range(50))
            assert [*map(int, echoes)] == [*range(50)]
        gateway.put(f"{session}/files?path=note", content=b"hi")
        assert gateway.get(f"{session}/files?path=note").content == b"hi"
        job = gateway.post(f"{session}/jobs", json={"command": "sleep 600"}).json()["id"]
        assert gateway.delete(f"{session}/jobs/{job}").json()["killed"]
        gateway.post(f"{session}/cancel")
        assert list(events)[-1]["cancelled"]
