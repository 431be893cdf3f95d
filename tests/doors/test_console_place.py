"""The command box runs where the page says, whatever changes around it."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.doors.console import (
    button,
    choose,
    command_box,
    finish,
    hold_requests,
    last_entry,
    run,
    sign_in,
    until,
    wait_in,
)
from tests.support.doors import TOKEN
from tests.support.machine import HERMES, write
from tests.support.plugins import install_plugin, provider_source

WHERE = "echo on ${BACKEND:-host}"
SELECTION = "**/api/tools/terminal/backend?*"


@pytest.fixture
def on_the_host(machine, gateway):
    write(machine.home / "config.yaml", "terminal: {backend: local}")


@pytest.fixture
def work(machine, on_the_host):
    return write(machine.home / "profiles/work/config.yaml", "terminal: {backend: box}").parent


def switch_to_work(page):
    page.get_by_label("Profile").select_option("work")
    expect(page.locator("#where")).to_have_text("Starts a session on box")


def test_the_box_and_every_label_follow_a_new_pin_untouched(page, machine, on_the_host):
    sign_in(page)
    expect(finish(page, WHERE).locator(".output")).to_have_text("on host")
    write(machine.managed / "config.yaml", "terminal: {backend: box}")
    expect(page.locator("#lock")).to_contain_text("Locked to box")
    expect(page.locator("#where")).to_have_text("Starts a session on box")
    expect(page.locator("#summary")).to_have_text("New sessions use box")
    expect(page.locator("#session-rows")).to_contain_text("box · ")
    expect(page.get_by_role("row").filter(has_text="terminal.backend")).to_contain_text("Pinned")
    expect(finish(page, WHERE).locator(".output")).to_have_text("on box")


def test_a_pin_to_a_missing_backend_runs_nothing_on_the_host(page, machine, on_the_host):
    sign_in(page)
    finish(page, "true")
    write(machine.managed / "config.yaml", "terminal: {backend: absent}")
    expect(page.locator("#where")).to_have_text("Starts a session on absent")
    for _ in range(2):
        expect(finish(page, "touch ran").locator(".error")).to_contain_text("absent")
    assert not (machine.work / "ran").exists()


def test_a_command_is_held_back_when_the_label_was_out_of_date(page, machine):
    sign_in(page)
    finish(page, "true")
    polls = hold_requests(page, SELECTION)
    wait_in(page, lambda: polls)
    write(machine.home / "config.yaml", "terminal: {backend: local}")
    run(page, "touch ran")
    wait_in(page, lambda: len(polls) == 2)
    page.unroute(SELECTION)
    expect(last_entry(page)).to_contain_text("Nothing ran, since commands now run on local")
    expect(page.locator("#where")).to_contain_text("local · ")
    expect(command_box(page)).to_have_value("touch ran")
    assert not (machine.work / "ran").exists()


def test_a_warning_shows_once_with_the_command_that_caused_it(page, machine):
    source = provider_source("wary").replace("prefix =", "self.scope.notify('Mind the gap.'); prefix =")
    install_plugin(machine, "wary", source)
    write(machine.home / "config.yaml", "terminal: {backend: wary}")
    sign_in(page)
    expect(finish(page, "true")).to_contain_text("Mind the gap.")
    expect(finish(page, "echo again")).not_to_contain_text("Mind the gap.")


def test_changed_settings_reach_the_session_and_its_state_stays(page, machine):
    sign_in(page)
    finish(page, "mkdir d; cd d; X=kept")
    write(machine.home / "config.yaml", "terminal: {backend: box, env_passthrough: [A]}")
    write(machine.home / ".env", "A=new")
    expect(finish(page, "echo $X $A ${PWD##*/}").locator(".output")).to_have_text("kept new d")


@pytest.mark.parametrize("moved", [False, True])
def test_a_command_after_the_session_was_closed_is_not_lost(page, gateway, machine, moved):
    sign_in(page)
    finish(page, "mkdir d; cd d" if moved else "true")
    page.route("**/api/sessions?*", lambda route: route.abort())  # so the page has not noticed
    gateway.delete(f"/api/sessions/{gateway.get('/api/sessions').json()[0]['id']}")
    entry = finish(page, "touch ran")
    if moved:  # it was meant for a directory that the new session is not in
        expect(entry).to_contain_text("Nothing ran")
        assert not (machine.work / "ran").exists()
        page.keyboard.press("Enter")
    expect(last_entry(page)).to_contain_text("exit 0")
    expect(page.get_by_role("log")).to_contain_text("This tab's session has ended.")
    expect(page.get_by_role("log")).not_to_contain_text("/api/")


@pytest.mark.parametrize("token", [TOKEN, "another-token-of-the-test-gateway"])
def test_the_profile_and_the_command_outlast_a_restart(page, gateway, machine, work, token):
    sign_in(page)
    switch_to_work(page)
    finish(page, "true")
    gateway.process.terminate()
    gateway.process.wait(120)
    expect(finish(page, WHERE)).to_contain_text("The gateway does not answer.")
    environ = {**os.environ, "PYTHONPATH": str(machine.site), "HERMES_SERVER_TOKEN": token}
    with subprocess.Popen([*HERMES, "serve", "--port", str(gateway.base_url.port)], env=environ) as again:
        try:
            if token != TOKEN:
                expect(page.locator("#sign-in")).to_contain_text("it prints a new one at each start")
                page.get_by_label("Token").fill(token)
                page.keyboard.press("Enter")
            expect(page.locator("#where")).to_have_text("Starts a session on box")
            button(page, "Run").click()
            expect(last_entry(page).locator(".output")).to_have_text("on box")
        finally:
            again.terminate()


def test_a_reload_keeps_the_profile_the_draft_and_the_history(page, work):
    sign_in(page)
    switch_to_work(page)
    finish(page, WHERE)
    finish(page, "true\ntrue")
    command_box(page).fill("half typed")
    page.reload()
    expect(page.get_by_label("Profile")).to_have_value("work")
    expect(command_box(page)).to_have_value("half typed")
    steps = [("Up", "true\ntrue"), ("Down", "half typed"), ("Up", "true\ntrue"), ("Up", "true\ntrue")]
    for key, text in [*steps, ("Up", WHERE)]:
        command_box(page).press(f"Arrow{key}")
        expect(command_box(page)).to_have_value(text)
    page.keyboard.press("Enter")
    expect(page.locator(".output")).to_have_text("on box")


def test_a_profile_that_has_gone_is_not_replaced_by_the_default(page, machine, work):
    sign_in(page)
    switch_to_work(page)
    shutil.rmtree(work)
    page.reload()
    expect(page.get_by_label("Profile")).to_have_value("work")
    expect(finish(page, "touch ran").locator(".error")).to_have_text("There is no profile 'work'.")
    assert not (machine.work / "ran").exists()


def test_help_names_the_profile(page, work):
    sign_in(page)
    switch_to_work(page)
    choose(page, "ssh")
    expect(page.locator(".detail")).to_contain_text("hermes --profile work config set terminal.ssh_host")
    expect(page.locator(".help")).to_contain_text("hermes --profile work setup --backend ssh")
    expect(page.locator("#findings")).to_contain_text("hermes --profile work ")
    expect(finish(page, "true")).to_contain_text("hermes --profile work ")


def test_choosing_a_backend_lets_the_running_command_finish(page, machine):
    sign_in(page)
    run(page, f"{WHERE}; {until('go')}")
    expect(page.locator(".output")).to_have_text("on box")
    choose(page, "local")
    expect(page.locator("#where")).to_have_text(f"box · {machine.work}. The next command runs on local")
    (machine.work / "go").touch()
    expect(last_entry(page)).to_contain_text("exit 0")
    expect(finish(page, WHERE).locator(".output")).to_have_text("on host")


def test_switching_the_profile_asks_before_it_stops_a_command(page, gateway, work):
    sign_in(page)
    run(page, f"{WHERE}; sleep 600")
    expect(page.locator(".output")).to_have_text("on host")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_label("Profile").select_option("work")
    expect(page.get_by_label("Profile")).to_have_value("default")
    assert [each["busy"] for each in gateway.get("/api/sessions").json()] == [True]
    page.once("dialog", lambda dialog: dialog.accept())
    switch_to_work(page)
    expect(finish(page, WHERE).locator(".output")).to_have_text("on box")
    assert [each["profile"] for each in gateway.get("/api/sessions").json()] == ["work"]
