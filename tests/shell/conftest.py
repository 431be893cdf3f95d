import pytest

from tests.support.shells import make_environment


@pytest.fixture
def shell(kind, machine):
    environment = make_environment(kind, machine)
    yield environment
    environment.cleanup()


@pytest.fixture
def run(shell):
    """Gives (output, exit code)."""

    def run(command, *args, **options):
        result = shell.execute(command, *args, **options)
        assert result["exit_code"] == result["returncode"]
        return result["output"], result["exit_code"]

    return run
