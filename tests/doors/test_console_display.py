"""Output and panels stay readable."""

import pytest
from playwright.sync_api import expect

from tests.doors.console import button, finish, last_entry, run, sign_in, until
from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source

CLEANED = {
    "\x1b[1;38:5:9mred\x1b(B\x1b[m plain": "red plain",
    "\x1b]8;;http://a.invalid/\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\x07end": "link end",
    "10%\r50%\r100%\ndos\r\n": "100%\ndos\n",
    "a long line\r\x1b[Kshort": "short",
    "a long line\x1b[2K\x1b[1Gshort": "short",
    "a: 1\nb: 1\n\x1b[2Aa: 2\nb: 2\n": "a: 2\nb: 2\n",
    "|\b/\bok\x07\x00\x0f": "ok",
    "\x1b[?25l\x1b7\x1bP+q544e\x1b\\\x1b[2 qé\t😀\x1b8": "é\t😀",
    "\x1b]never ended\nnext": "\nnext",
}


def lines_shown(page):
    return page.get_by_role("log").evaluate("log => log.textContent.split('\\n').length")


def test_control_sequences_leave_clean_text_wherever_the_output_is_cut(page):
    sign_in(page)
    shown = page.evaluate(
        """async (texts) => {
            const { Screen } = await import("./console/screen.js");
            const show = (pieces) => {
                const screen = new Screen();
                return pieces.map((piece) => (screen.write(piece), screen.text)).at(-1);
            };
            const cuts = (text) => [...text].map((_, n, all) => [all.slice(0, n), all.slice(n)]);
            const joined = (pair) => pair.map((half) => half.join(""));
            const ways = (text) => [[...text], ...cuts(text).map(joined)];
            return texts.map((text) => [...new Set(ways(text).map(show))]);
        }""",
        list(CLEANED),
    )
    assert shown == [[text] for text in CLEANED.values()]
    entry = finish(page, r"printf '1%%\r\033[1mdone\033(B\033[m'")
    assert entry.locator(".output").text_content() == "done"


@pytest.mark.parametrize("flood", ["yes", "yes | tr -d '\\n'"])
def test_endless_output_is_bounded_and_can_be_stopped_and_cleared(page, flood):
    sign_in(page)
    run(page, flood)
    page.wait_for_function("() => document.querySelector('.output')?.textContent.length > 3000")
    page.keyboard.press("Escape")
    expect(last_entry(page).locator(".note").last).to_contain_text("stopped")
    button(page, "Clear").click()
    expect(page.get_by_role("log")).to_be_empty()
    entry = finish(page, f"{flood} | head -c 3000000; echo END")
    expect(entry).to_contain_text("Only the end of the output is shown.")
    text = entry.locator(".output").text_content()
    assert text.endswith("END\n") and len(text) <= 100_000 and text.count("\n") <= 2000


def test_the_oldest_commands_leave_a_long_transcript(page):
    sign_in(page)
    for _ in range(6):
        finish(page, "seq 1900")
    assert 1900 < lines_shown(page) <= 6000


@pytest.mark.parametrize("more", [300, 9000])
def test_scrolling_up_holds_the_text_still_until_the_user_is_back_at_the_end(page, machine, more):
    sign_in(page)
    log = page.get_by_role("log")
    run(page, f"seq 200; {until('go')}; seq 201 {more}; echo END$?")
    expect(page.locator(".output")).to_contain_text("200")
    log.evaluate("log => log.scrollTo(0, 100)")
    (machine.work / "go").touch()
    expect(button(page, "Run")).to_be_enabled()
    assert log.evaluate("log => log.scrollTop") == 100
    assert page.locator(".output").text_content().startswith("1\n2\n")
    log.evaluate("log => log.scrollTo(0, log.scrollHeight)")
    expect(page.locator(".output")).to_contain_text("END0")
    expect(log.get_by_text("exit 0")).to_be_in_viewport()


def test_every_backend_of_many_is_in_view(page, machine):
    for name in ("extra1", "extra2", "extra3", "extra4"):
        install_plugin(machine, name, provider_source(name))
    page.set_viewport_size({"width": 1280, "height": 800})
    sign_in(page)
    assert page.locator(".choice").count() >= 12
    for row in page.locator(".choice").all():
        expect(row).to_be_in_viewport(ratio=0.99)


def test_a_phone_shows_the_whole_origin_of_a_setting(page, machine):
    write(machine.managed / "config.yaml", "terminal: {timeout: 5}")
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page)
    origin = page.locator("#setting-rows td").filter(has_text=str(machine.managed)).bounding_box()
    assert origin["x"] + origin["width"] <= 375


@pytest.mark.parametrize("token", ["wrong", "“quoted”"])
def test_a_wrong_token_gets_advice_for_a_person(page, token):
    page.goto("/")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not accept this token.")
    expect(page.get_by_role("alert")).not_to_contain_text("Authorization")
