"""Our errors as the SDK's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agents.sandbox import ExecTransportError

from hermes_sdk import HermesError


@contextmanager
def exec_errors(command: Sequence[str | Path]) -> Iterator[None]:
    """Never marked as worth a retry, since a command runs at most once."""
    try:
        yield
    except HermesError as error:
        raise ExecTransportError(command=command, message=str(error), cause=error, retryable=False) from error
