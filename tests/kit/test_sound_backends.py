"""The other half of the proof: correct backends of every kind pass."""

import pytest

from hermes_core.backends.local import LocalProvider
from hermes_sdk.testing import ProviderConformance
from tests.kit.sound import BusyboxJail, Duck, Host, Jail, variant


@pytest.mark.slow
class TestLocal(ProviderConformance):
    level = "full"

    @pytest.fixture
    def provider(self):
        return LocalProvider()


class TestContainer(ProviderConformance):
    level = "full"

    @pytest.fixture
    def provider(self):
        return Jail()


class TestBusybox(ProviderConformance):
    @pytest.fixture
    def provider(self):
        return BusyboxJail()


class TestDuckTyped(ProviderConformance):
    @pytest.fixture
    def provider(self):
        return variant(Host, environment=Duck)()
