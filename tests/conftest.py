import os
import signal
import sys

import pytest

from hermes_core.compat import profiles
from tests.support import slow
from tests.support.machine import Machine


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch):
    """Gives every test its own home, profile, managed directory and working directory."""
    machine = Machine(tmp_path_factory.mktemp("m"))
    for name in list(os.environ):
        if name.startswith(("TERMINAL_", "HERMES_")) and not name.startswith("HERMES_TEST_"):
            monkeypatch.delenv(name)
    for name, value in machine.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(machine.work)
    return machine


@pytest.fixture(autouse=True)
def new_process(machine, monkeypatch):
    """Keeps the profiles and plugin modules of one test from the next, whose plugins have the same names."""
    monkeypatch.setattr(profiles, "_homes", set())
    earlier = set(sys.modules)
    yield
    for name in sys.modules.keys() - earlier:
        if str(getattr(sys.modules.get(name), "__file__", "")).startswith(str(machine.root)):
            del sys.modules[name]


@pytest.fixture
def short_grace(monkeypatch):
    """For a test whose processes ignore TERM, and would only wait for the KILL."""
    monkeypatch.setattr("hermes_sdk.shell.snippets.GRACE_SECONDS", 0.05)


def pytest_configure(config):
    config.pluginmanager.register(slow)
    # `&` and `nohup` have us ignore signals, which the programs that tests signal would inherit.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The checks of one conformance class share their sandboxes, so one worker must run them all."""
    for item in items:
        if item.cls and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.stem}.{item.cls.__name__}"))
    # xdist starts with the groups. The longest single tests come next, or the end would wait for them.
    items.sort(key=lambda item: not item.get_closest_marker("install"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report):
    """Folds the kit's hundreds of skips into one line, so that a missing engine stands out."""
    is_skip = report.when == "call" and isinstance(report.longrepr, tuple)
    if is_skip and "::test_conformance[" in report.nodeid:
        report.longrepr = (*report.longrepr[:2], "the check does not apply to the backend, or was not tried")


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Tests wait on shells and engines for much of their time, so one worker a core leaves cores idle."""
    return (yield) + 2
