"""The web console, in real Chromium."""

from playwright.sync_api import expect

from tests.doors.console import run, sign_in
from tests.support.doors import TOKEN
from tests.support.machine import wait_until, write
from tests.support.plugins import install_plugin, provider_source

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


PARALLEL_LATE = (
    provider_source("late", cache_path_base="~/.late")
    + "from hermes_sdk import Capability\nProvider.capabilities = {Capability.PARALLEL}\n"
)


def test_the_token_is_asked_for_and_stays_out_of_the_address(page):
    page.goto("/")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not accept this token.")
    expect(page.get_by_role("main")).to_be_hidden()
    sign_in(page)
    assert TOKEN not in page.url


def test_a_new_plugin_is_chosen_and_tried_by_keyboard_alone(page, machine):
    sign_in(page)
    install_plugin(machine, "late", PARALLEL_LATE)
    page.reload()
    expect(page.get_by_role("radio", name="late")).to_be_visible()
    for key in ["Tab"] * 4 + ["ArrowDown"]:
        page.keyboard.press(key)
    expect(page.locator(".flags dd")).to_have_text(["yes", "yes", "yes", "~/.late", "none", "no"])
    expect(page.locator(".capabilities")).to_have_text("parallel")
    assert "late" not in (machine.home / "config.yaml").read_text()

    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("New sessions use late")
    expect(page.get_by_role("row").filter(has_text="terminal.backend")).to_contain_text("config.yaml, line 1")
    expect(page.get_by_role("radio", name="late")).to_be_focused()
    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.type("echo on $BACKEND\n")
    expect(page.locator(".output")).to_have_text("on late")


def test_a_pinned_backend_is_locked_with_its_source(page, machine):
    pin = write(machine.managed / "config.yaml", "terminal: {backend: box}")
    sign_in(page)
    expect(page.locator("#lock")).to_contain_text(f"Locked to box by your administrator ({pin}")
    page.get_by_role("radio").first.check()
    expect(page.get_by_role("button", name="Use this backend")).to_be_disabled()
    page.get_by_label("Filter the settings").fill("pinned")
    expect(page.locator("#setting-rows tr:visible")).to_contain_text(["terminal.backend"])
    expect(page.locator("#findings")).to_contain_text(str(machine.managed))


def test_text_from_plugins_settings_and_commands_stays_text(page, machine):
    source = provider_source("loud", display_name=MARKUP, description=MARKUP)
    source += f"\nProvider.setup_instructions = lambda self: [{MARKUP!r}]"
    source += f"\nProvider.probe = lambda self: ('ready', {MARKUP!r})\n"
    install_plugin(machine, "loud", source)
    write(machine.home / "config.yaml", f"terminal: {{backend: loud, docker_image: '{MARKUP}'}}")
    sign_in(page)
    run(page, f"echo '{MARKUP}'")
    for part in (".detail h3", ".detail .state", ".detail pre", "#setting-rows", "#findings", ".output"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)


def test_commands_stream_stop_and_ask(page, gateway, machine):
    sign_in(page)
    run(page, "echo $((6 * 7)); sleep 600")
    expect(page.locator(".output")).to_have_text("42")
    expect(page.locator("#session-rows")).to_contain_text("running")
    page.keyboard.press("Escape")
    expect(page.get_by_role("log")).to_contain_text("stopped")

    run(page, "touch risky")
    expect(page.get_by_role("button", name="Deny")).to_be_focused()
    assert not (machine.work / "risky").exists()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("exit 0")
    assert (machine.work / "risky").exists()

    gateway.open(name="other")
    page.get_by_role("button", name="Close session default:other").click()
    expect(page.locator("#session-count")).to_have_text("1 open")
    page.reload()  # leaving the page closes its own session
    wait_until(lambda: gateway.get("/api/sessions").json() == [])


def test_it_follows_the_colour_scheme_and_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page)
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(",")))
    assert brightness["dark"] < 100 and brightness["light"] > 700
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
