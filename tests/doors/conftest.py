import os
import shutil

import pytest

from tests.support.doors import install_box, serving
from tests.support.machine import write


@pytest.fixture
def box(machine):
    """The test backend, installed and selected."""
    install_box(machine)
    write(machine.home / "config.yaml", "terminal: {backend: box}")


@pytest.fixture
def gateway(machine, box):
    with serving(machine) as gateway:
        yield gateway


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright  # the other doors are also tested without it

    chromium = shutil.which("chromium")
    if not chromium:
        stop = pytest.fail if os.environ.get("HERMES_TEST_REQUIRE_ENGINES") == "1" else pytest.skip
        stop("chromium is not on PATH: install Debian's `chromium` package")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=120_000)


@pytest.fixture
def page(browser, gateway):
    """Fails the test if the page threw, broke its content policy or asked another server for anything."""
    address, faults = gateway.banner["Console"], []
    with browser.new_context(base_url=address) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda message: "Content Security Policy" in message.text and faults.append(message)
        )
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        yield page
    assert faults == []
