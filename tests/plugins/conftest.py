import pytest

from hermes_core.config import Launch, resolve
from hermes_core.plugins import discover


@pytest.fixture
def catalog(machine, monkeypatch):
    """A function that discovers the machine's plugins in this process."""
    monkeypatch.syspath_prepend(machine.site)
    return lambda **launch: discover(resolve(Launch.capture(**launch)))
