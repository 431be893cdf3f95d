import pytest
from hermes_sdk import TerminalEnvironmentProvider
from hermes_sdk.testing import ProviderConformance

from {{ cookiecutter.__package }} import {{ cookiecutter.__class }}Provider


class Test{{ cookiecutter.__class }}(ProviderConformance):
    level = "{{ 'auto' if cookiecutter.transport == 'stream' else 'required' }}"

    @pytest.fixture(scope="class")
    @staticmethod
    def provider() -> TerminalEnvironmentProvider:
        return {{ cookiecutter.__class }}Provider()
