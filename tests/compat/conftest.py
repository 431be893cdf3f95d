from tests.plugins.conftest import catalog  # noqa: F401
