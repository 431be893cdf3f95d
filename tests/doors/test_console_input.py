"""Clicks, keys and the focus do what the user meant."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.doors.console import (
    button,
    command_box,
    finish,
    hold_requests,
    last_entry,
    run,
    sign_in,
    until,
    wait_in,
)
from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source


@pytest.fixture
def questions(gateway):
    """The ids of two questions that wait."""
    with ExitStack() as stack:
        streams = [gateway.events(gateway.open(), f"touch risky{n}", wait_for_approval=True) for n in (1, 2)]
        events = [stack.enter_context(stream) for stream in streams]
        yield [next(each)["id"] for each in events]


def point_at(page, target):
    expect(target).to_be_enabled()
    target.click(trial=True)
    area = target.bounding_box()
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + area["height"] / 2)


def click(page, count=1):
    """`count` is 2 for the second half of a double click, however long the machine took in between."""
    page.mouse.down(click_count=count)
    page.mouse.up(click_count=count)


def record_changes(page):
    """Gives a function that lists the requests other than GET that the page makes from now on."""
    page.evaluate("""() => {
        const real = fetch;
        window.changes = [];
        window.fetch = (url, options) => (options.method === "GET" || changes.push(url), real(url, options));
    }""")
    return lambda: page.evaluate("changes")


def test_a_double_click_answers_one_question(page, questions):
    sign_in(page)
    changes = record_changes(page)
    point_at(page, button(page, "Allow once").first)
    click(page)
    expect(page.locator(".question")).to_have_count(1)
    point_at(page, button(page, "Allow once"))
    click(page, 2)
    assert changes() == [f"api/approvals/{questions[0]}"]


def test_a_row_that_has_just_moved_under_the_pointer_takes_no_click(page, gateway, questions):
    page.clock.install()
    sign_in(page)
    changes = record_changes(page)
    point_at(page, button(page, "Allow once").first)
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 3600)
    gateway.post(f"/api/approvals/{questions[0]}", json={"decision": "deny"})
    button(page, "Refresh").dispatch_event("click")
    expect(page.locator(".question")).to_have_count(1)
    click(page)
    assert changes() == []
    page.clock.resume()
    button(page, "Allow once").click()
    assert changes() == [f"api/approvals/{questions[1]}"]


def test_a_double_click_closes_one_session(page, gateway):
    first, _ = gateway.open(name="a"), gateway.open(name="b")
    sign_in(page)
    changes = record_changes(page)
    point_at(page, button(page, "Close session default:a"))
    click(page)
    expect(page.locator("#session-count")).to_have_text("1 open")
    point_at(page, button(page, "Close session default:b"))
    click(page, 2)
    assert changes() == [first.removeprefix("/").replace(":", "%3A")]


def test_a_double_click_on_run_does_not_stop_the_command(page, machine):
    sign_in(page)
    command_box(page).fill(f"echo begun; {until('go')}")
    point_at(page, button(page, "Run"))
    click(page)
    expect(page.locator(".output")).to_have_text("begun")
    changes = record_changes(page)
    click(page, 2)
    assert changes() == []
    (machine.work / "go").touch()
    expect(last_entry(page)).to_contain_text("exit 0")


def test_a_late_click_on_stop_does_not_run_the_next_command(page, machine):
    sign_in(page)
    run(page, until("go"))
    command_box(page).fill("half typed")
    point_at(page, button(page, "Stop"))
    (machine.work / "go").touch()
    expect(button(page, "Run")).to_be_enabled()
    click(page)
    expect(command_box(page)).to_have_value("half typed")


def test_escape_stops_a_command_whose_session_is_still_opening(page, machine):
    sign_in(page)
    opening = hold_requests(page, "**/api/sessions")
    run(page, "touch ran")
    wait_in(page, lambda: opening)
    page.keyboard.press("Escape")
    expect(last_entry(page)).to_contain_text("stopped")
    opening[0].continue_()
    expect(finish(page, "true")).to_contain_text("exit 0")
    assert len(opening) == 1 and not (machine.work / "ran").exists()


def test_escape_stops_a_command_that_has_not_reached_the_gateway_yet(page):
    sign_in(page)
    streams = hold_requests(page, "**/stream")
    run(page, "sleep 600")
    wait_in(page, lambda: streams)
    with page.expect_response("**/cancel"):
        page.keyboard.press("Escape")
    streams[0].continue_()
    expect(last_entry(page)).to_contain_text("stopped")


def test_escape_stops_a_command_whose_sandbox_is_still_being_made(page, machine):
    wait = "import os, time\n        open('begun', 'w').close()\n"
    wait += "        while not os.path.exists('go'): time.sleep(0.05)\n        prefix ="
    install_plugin(machine, "slow", provider_source("slow").replace("prefix =", wait))
    write(machine.home / "config.yaml", "terminal: {backend: slow}")
    sign_in(page)
    try:
        run(page, "sleep 600")
        wait_in(page, (machine.work / "begun").exists)
        page.keyboard.press("Escape")
        expect(last_entry(page)).to_contain_text("stopped")
    finally:
        (machine.work / "go").touch()


def test_escape_stops_a_command_wherever_the_focus_is(page):
    sign_in(page)
    run(page, "echo begun; sleep 600")
    expect(page.locator(".output")).to_have_text("begun")
    button(page, "Refresh").press("Escape")
    expect(last_entry(page)).to_contain_text("stopped")
    expect(button(page, "Refresh")).to_be_focused()


def test_the_focus_stays_in_the_filter_when_a_command_asks_and_ends(page, gateway):
    sign_in(page)
    streams = hold_requests(page, "**/stream")
    run(page, "touch risky")
    page.get_by_label("Filter the settings").fill("time")
    wait_in(page, lambda: streams)
    streams[0].continue_()
    expect(button(page, "Deny")).to_be_enabled()
    gateway.post(f"/api/approvals/{gateway.get('/api/approvals').json()[0]['id']}", json={"decision": "once"})
    expect(button(page, "Run")).to_be_enabled()
    expect(page.get_by_label("Filter the settings")).to_be_focused()


def test_the_picker_keeps_its_row_and_the_focus_when_the_settings_change(page, machine):
    sign_in(page)
    page.locator("input[value=ssh]").check()
    write(machine.home / "config.yaml", "terminal: {backend: box, allowed_backends: [box]}")
    expect(page.locator(".detail footer")).to_contain_text("Not in terminal.allowed_backends.")
    expect(page.locator("input[value=ssh]")).to_be_focused()
