"""A backend is chosen before it is set up, set up as the page says, and used from the same tab."""

import pytest
from playwright.sync_api import expect

from tests.doors.console import button, choose, command_box, finish, last_entry, sign_in
from tests.support.doors import serving
from tests.support.engines.engines import Docker, Sshd
from tests.support.engines.use import marks, running
from tests.support.machine import write


@pytest.fixture(params=[pytest.param(each, marks=marks(each), id=each.name) for each in (Sshd, Docker)])
def engine(request):
    with running(request.param) as engine:
        yield engine


@pytest.fixture
def gateway(machine, engine):
    write(
        machine.home / "profiles/work/config.yaml",
        "terminal: {docker_image: test.local/absent:1, container_persistent: false, container_disk: 0}",
    )
    with serving(machine, env=engine.environ) as gateway:
        yield gateway


def test_a_backend_is_chosen_set_up_and_used_in_one_tab(page, machine, engine):
    settings = dict(engine.settings)
    backend = settings.pop("backend")
    marker = write(machine.root / "on-the-host", "")
    where = f"test -e {marker} && echo host || echo elsewhere"
    sign_in(page)
    page.get_by_label("Profile").select_option("work")
    expect(page.locator("#where")).to_have_text("Starts a session on local")
    expect(finish(page, where).locator(".output")).to_have_text("host")

    choose(page, backend)
    failed = finish(page, where)
    expect(failed.locator(".error")).to_contain_text("absent" if backend == "docker" else "SSH host")
    expect(failed.locator(".output")).to_have_count(0)
    expect(command_box(page)).to_have_value(where)

    for key, value in settings.items():
        done = machine.hermes("--profile", "work", "config", "set", f"terminal.{key}", value)
        assert done.returncode == 0, done.stderr
    button(page, "Refresh").click()
    expect(page.locator("#summary")).to_contain_text("New sessions use")
    button(page, "Run").click()
    expect(last_entry(page).locator(".output")).to_have_text("elsewhere")
    finish(page, "cd /tmp")
    expect(page.locator("#where")).to_have_text(f"{backend} · /tmp")
    expect(finish(page, "pwd").locator(".output")).to_have_text("/tmp")
