import pytest

from hermes_sdk.testing import ProviderConformance


@pytest.mark.slow
class TestConformance(ProviderConformance):
    level = "full"

    @pytest.fixture(scope="class")
    def provider(self, cloud, tmp_path_factory):
        return cloud.provider(tmp_path_factory.mktemp("profile"))

    @pytest.fixture(autouse=True)
    def network_to_switch_off(self, cloud, request):
        if cloud.stand_in:
            cloud.stand_in.gives_network = "network." in request.node.name

    @pytest.fixture
    def drop_connection(self, cloud):
        return cloud.stand_in and (lambda environment: cloud.stand_in.drop_connections())
