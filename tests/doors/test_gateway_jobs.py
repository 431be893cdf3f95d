"""Jobs that are talked to, ports and fresh sandboxes, over HTTP and in the console."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.doors.console import button, finish, sign_in
from tests.support.doors import serving as serving_gateway
from tests.support.machine import write
from tests.support.network import site
from tests.support.plugins import install_example
from tests.support.processes import require_bwrap
from tests.support.recording import Box

LOGIN = (
    'printf \'<b>Code:</b> \'; read -rs code; echo; echo "got ${#code}"; read -rn1 key; echo " key $key"; cat'
)


def start(gateway, session, command, **options):
    response = gateway.post(f"{session}/jobs", json={"command": command, **options})
    assert response.status_code == 201, response.text
    return f"{session}/jobs/{response.json()['id']}"


def wait(gateway, job, **conditions):
    return gateway.get(job, params={"wait": 100, **conditions}).json()


def test_a_terminal_is_waited_for_typed_into_resized_and_shown(gateway):
    job = start(gateway, gateway.open(), "while read -p '? ' a; do stty size; done", tty=True, columns=90)
    assert wait(gateway, job, until="input")["waiting_for_input"]
    gateway.post(f"{job}/input", json={"text": "one\n"})
    assert wait(gateway, job, pattern=r"\d+ \d+\n")["matched"] == "24 90\n"
    assert wait(gateway, job, until="input")["waiting_for_input"]
    assert gateway.put(f"{job}/size", json={"rows": 10, "columns": 40}).status_code == 200
    offset = gateway.post(f"{job}/input", json={"text": "two\n"}).json()["output_bytes"]
    wait(gateway, job, until="input")
    assert gateway.get(f"{job}/output", params={"offset": offset}).json()["text"] == "two\r\n10 40\r\n? "
    assert gateway.get(f"{job}/screen").json()["text"].endswith("? two\n10 40\n?")
    gateway.post(f"{job}/input", json={"text": "\x03"})
    assert wait(gateway, job)["exit_code"] == 130
    assert gateway.post(f"{job}/input", json={"text": "late"}).status_code == 400


def test_a_pipe_takes_text_and_then_its_end(gateway):
    job = start(gateway, gateway.open(), "wc -c", stdin=True)
    gateway.post(f"{job}/input", json={"text": "four", "close": True})
    assert wait(gateway, job)["exit_code"] == 0
    assert gateway.get(f"{job}/output").json()["text"] == "4\n"
    assert gateway.get(f"{job}/screen").status_code == 400


def test_a_line_for_a_shell_needs_its_approval(gateway, machine):
    job = start(gateway, gateway.open(), "sh", stdin=True)
    refused = gateway.post(f"{job}/input", json={"text": "touch risky\n"})
    assert refused.status_code == 403 and "wait_for_approval" in refused.json()["hint"]
    gateway.post(f"{job}/input", json={"close": True})
    assert wait(gateway, job)["exit_code"] == 0 and not (machine.work / "risky").exists()


def test_a_port_is_exposed_listed_and_closed(gateway, machine):
    session = gateway.open()
    with site(machine.root / "site", "127.0.0.1") as server:
        exposed = gateway.post(f"{session}/ports", json={"port": server.port}).json()
        assert httpx.get(f"{exposed['url']}/hello", trust_env=False).text == "hello"
    assert gateway.get(f"{session}/ports").json() == [exposed]
    assert [gateway.delete(f"{session}/ports/{server.port}").status_code for _ in range(2)] == [204, 404]
    assert gateway.post(f"{session}/ports", json={"port": 70000}).status_code == 400


@pytest.mark.slow
def test_a_fresh_sandbox_with_its_own_settings_at_both_doors(machine):
    box = Box(machine, "container_memory: 1", session_isolated_when_nonpersistent=True)
    with serving_gateway(machine) as gateway:
        session = gateway.open(fresh=True, settings={"terminal.container_memory": 64})
        gateway.run(session, "true")
        gateway.delete(session)
        for impossible in ({"fresh": True, "backend": "local"}, {"image": "own"}):
            assert gateway.post("/api/sessions", json=impossible).status_code == 501
        assert "no snapshot" in gateway.post("/api/sessions", json={"snapshot": "gone"}).json()["detail"]
    for command in (["run", "--image", "own", "true"], ["shell", "--image", "own"]):
        assert "no images" in machine.hermes(*command).stderr
    assert "no snapshot" in machine.hermes("run", "--snapshot", "gone", "true").stderr
    options = ["--fresh", "--setting", "terminal.container_memory=64"]
    assert machine.hermes("run", *options, "true").returncode == 0
    assert machine.hermes("shell", *options, input="true\n").returncode == 0
    created = box.events("create")
    assert [each["container_config"]["container_memory"] for each in created] == [64] * 3
    assert len({each["task_id"] for each in created}) == 3 and not box.disks()


def test_a_person_types_a_login_code_into_another_clients_job(page, gateway):
    session = gateway.open(name="agent")
    start(gateway, session, "echo plain output")
    job = start(gateway, session, LOGIN, tty=True)
    wait(gateway, job, until="input")
    sign_in(page)
    button(page, "Jobs of session default:agent").click()
    screen, rows = page.get_by_role("region", name="The job's screen"), page.locator("#job-rows li")
    expect(screen).to_have_text("<b>Code:</b>")
    expect(rows.locator(".badge")).to_have_text(["exit 0", "waiting"])

    page.get_by_label("Secret").check()
    page.get_by_label("A line for the job").fill("123456")
    page.keyboard.press("Enter")
    expect(screen).to_contain_text("got 6")
    screen.press("y")
    expect(screen).to_contain_text("key y")
    button(page, "Ctrl-C").click()
    expect(rows.locator(".badge")).to_have_text(["exit 0", "exit 130"])
    expect(page.get_by_label("A line for the job")).to_be_hidden()

    rows.first.get_by_text("Show").click()
    expect(screen).to_have_text("plain output")
    gateway.delete(session)
    expect(screen).to_be_hidden()


def test_the_console_shows_why_a_typed_line_was_refused(page, gateway, machine):
    write(machine.home / "config.yaml", "terminal: {backend: box}\napprovals: {deny: ['touch forbidden']}")
    start(gateway, gateway.open(name="agent"), "sh -i", tty=True)
    sign_in(page)
    button(page, "Jobs of session default:agent").click()
    page.get_by_label("A line for the job").fill("touch forbidden")
    page.keyboard.press("Enter")
    expect(page.locator("#job-refusal")).to_contain_text("denied")
    expect(finish(page, "ls forbidden")).to_contain_text("No such file")


def test_a_snapshot_is_taken_opened_listed_and_removed(machine):
    require_bwrap()
    install_example(machine, "acmebox")
    with serving_gateway(machine) as gateway:
        session = gateway.open(backend="acmebox", fresh=True)
        gateway.run(session, "echo saved >note")
        saved = gateway.post(f"{session}/snapshots").json()
        other = gateway.open(snapshot=saved["id"])
        assert gateway.run(other, "cat note")["output"] == "saved\n"
        assert gateway.get("/api/snapshots").json() == [saved]
        gateway.delete(other)
        assert gateway.delete(f"/api/snapshots/{saved['id']}").status_code == 204
        assert gateway.get("/api/snapshots").json() == []
