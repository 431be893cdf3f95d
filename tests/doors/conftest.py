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
