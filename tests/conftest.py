import os

import pytest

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The checks of one conformance class share their sandboxes, so one worker must run them all."""
    for item in items:
        if item.cls and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.stem}.{item.cls.__name__}"))
