import os
import pkgutil
import uuid
from pathlib import Path

import pytest

from tests.cloud import namespace
from tests.cloud.vendors import LIVE, VENDORS, Cloud
from tests.support.machine import REPO

HERE = Path(__file__).parent
OUTSIDE = pytest.StashKey()


def pytest_configure(config):
    if namespace.inside():
        config.pluginmanager.register(namespace.Inside())


def pytest_unconfigure(config):
    if OUTSIDE in config.stash:
        config.stash[OUTSIDE].close()


def pytest_generate_tests(metafunc):
    """A test that uses `cloud` runs for each backend, or for those in its BACKENDS (class or module)."""
    if "cloud" in metafunc.fixturenames:
        names = getattr(metafunc.cls, "BACKENDS", None) or getattr(metafunc.module, "BACKENDS", VENDORS)
        params = [pytest.param(name, marks=pytest.mark.xdist_group(f"cloud-{name}")) for name in names]
        metafunc.parametrize("cloud", params, indirect=True, scope="class")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    needs_service = HERE in item.path.parents and "cloud" in item.fixturenames
    if not needs_service or LIVE or namespace.inside() or namespace.obstacle():
        return None
    stash = item.config.stash
    if OUTSIDE not in stash:
        stash[OUTSIDE] = namespace.Outside(item.config)
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    call = pytest.CallInfo.from_call(lambda: stash[OUTSIDE].run(item, nextitem), "call", KeyboardInterrupt)
    if call.excinfo:
        stash[OUTSIDE].close()
        del stash[OUTSIDE]
    for report in [pytest.TestReport.from_item_and_call(item, call)] if call.excinfo else call.result:
        item.ihook.pytest_runtest_logreport(report=report)
    # The test before this one kept its fixtures for us, and the next one expects them gone.
    item.session._setupstate.teardown_exact(nextitem)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def lacking(reason):
    (pytest.fail if os.environ.get("HERMES_TEST_REQUIRE_ENGINES") == "1" else pytest.skip)(reason)


@pytest.fixture(scope="class")
def cloud(request, tmp_path_factory):
    vendor = VENDORS[request.param]
    if LIVE and vendor.backend not in LIVE:
        pytest.skip(f"HERMES_TEST_LIVE does not name {vendor.backend}")
    if not LIVE and not namespace.inside():
        lacking(namespace.obstacle())
    assert LIVE or namespace.only_loopback()
    for module in (vendor.sdk, "aiohttp"):
        try:
            __import__(module)
        except ModuleNotFoundError:
            lacking(f"{module} is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(REPO / "examples/sprites/src")
        if LIVE:
            yield Cloud(vendor, None)
            return
        stand_in = pkgutil.resolve_name(f"tests.cloud.standins.{vendor.stand_in}")(
            tmp_path_factory.mktemp("c")
        )
        if vendor.url_variable:
            patch.setenv(vendor.url_variable, stand_in.url)
        yield Cloud(vendor, stand_in)
        stand_in.stop()


@pytest.fixture
def service(cloud):
    """The stand-in, for tests that look inside it or make it fail."""
    if not cloud.stand_in:
        pytest.skip("needs a stand-in")
    cloud.stand_in.reset()
    yield cloud.stand_in
    cloud.stand_in.reset()


@pytest.fixture
def task():
    return f"hermes-test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def notified():
    return []


@pytest.fixture
def provider(cloud, machine, notified):
    return cloud.provider(machine.home, notify=notified.append)


@pytest.fixture
def create(cloud, provider, task):
    """Creates environments, and removes them and their sandboxes after the test."""
    made = []

    def create(*, task_id=task, provider=provider, image="", persistent=False, **sizes):
        config = {f"container_{key}": value for key, value in {"persistent": persistent, **sizes}.items()}
        environment = provider.create_environment(
            cwd="~", timeout=60, task_id=task_id, image=image, container_config=config
        )
        made.append((provider, task_id, environment))
        return environment

    yield create
    if cloud.stand_in:
        cloud.stand_in.reset()
    for owner, task_id, environment in made:
        environment.cleanup()
        owner.remove_sandbox(task_id)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("hermes_sdk.cloud.service.PAUSES", (0.01, 0.02, 0.04))
    monkeypatch.setattr("hermes_sdk.cloud.environment.OPEN_PAUSES", (0, 0.01, 0.02, 0.04))
