{% if cookiecutter.__api -%}
from collections.abc import Callable, Iterator

{% endif -%}
import pytest
from hermes_sdk import {{ "ProviderScope, " if cookiecutter.__api else "" }}TerminalEnvironmentProvider
from hermes_sdk.testing import ProviderConformance
{%- if cookiecutter.__api %}
from service import Service, running
{%- endif %}

from {{ cookiecutter.__package }} import {{ cookiecutter.__class }}Provider
{%- if cookiecutter.__api %}


@pytest.fixture(scope="module")
def service() -> Iterator[Service]:
    with running() as service, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        yield service
{%- endif %}


class Test{{ cookiecutter.__class }}(ProviderConformance):
    level = "{{ 'auto' if cookiecutter.transport == 'stream' else 'required' }}"

    @pytest.fixture(scope="class")
    @staticmethod
{%- if cookiecutter.__api %}
    def provider(service: Service, tmp_path_factory: pytest.TempPathFactory) -> TerminalEnvironmentProvider:
        scope = ProviderScope(home=tmp_path_factory.mktemp("profile"), secret=service.variables.get)
        return {{ cookiecutter.__class }}Provider().bind(scope)

    @pytest.fixture
    @staticmethod
    def drop_connection(service: Service) -> Callable[[object], None]:
        return lambda environment: service.drop_connections()
{%- else %}
    def provider() -> TerminalEnvironmentProvider:
        return {{ cookiecutter.__class }}Provider()
{%- endif %}
