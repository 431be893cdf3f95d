import pytest

from hermes_core.compat import profiles
from tests.plugins.conftest import catalog  # noqa: F401


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    """Forgets the profiles that earlier tests served."""
    monkeypatch.setattr(profiles, "_homes", set())
