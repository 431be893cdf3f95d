"""What a user does on the console's page."""

from playwright.sync_api import expect

from tests.support.doors import TOKEN


def sign_in(page):
    page.goto(f"/#token={TOKEN}")
    expect(page.get_by_role("radio", checked=True)).to_be_visible()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def command_box(page):
    return page.get_by_label("Command", exact=True)


def last_entry(page):
    return page.get_by_role("log").locator("article:has(.typed)").last


def run(page, command):
    expect(button(page, "Run")).to_be_enabled()
    command_box(page).fill(command)
    page.keyboard.press("Enter")


def finish(page, command):
    """Runs a command to its end, and gives its part of the transcript."""
    run(page, command)
    expect(button(page, "Run")).to_be_enabled()
    return last_entry(page)


def choose(page, backend):
    page.locator(f"input[value={backend}]").check()
    button(page, "Use this backend").click()
    expect(page.locator(f".choice:has(input[value={backend}])")).to_contain_text("Active")


def until(name):
    """Shell code that waits until the test makes this file."""
    return f"until [ -e {name} ]; do sleep 0.05; done"


def hold_requests(page, pattern):
    """Requests that match wait in the list until the test lets them go."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def wait_in(page, condition):
    """As `wait_until`, but the page's events go on being handled."""
    for _ in range(1200):
        if condition():
            return
        page.wait_for_timeout(50)
    raise AssertionError("the condition never held")
