"""What to say when something needs an extra that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from hermes_sdk import HermesError
from hermes_sdk.host import install_command


@contextmanager
def needing_extra(extra: str, command: str) -> Iterator[None]:
    """Wraps the imports of a command's optional packages."""
    try:
        yield
    except ImportError as error:
        raise HermesError(
            f"`{command}` needs the `{extra}` extra ({error}).", hint=f"Install it: {install_command(extra)}"
        ) from error
