"""What every command prints alike. Messages go to standard error, and all text stays plain text."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from hermes_core.config import Scope
from hermes_sdk import HermesError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """Text from a plugin or a file, with nothing in it that a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def warn(message: str) -> None:
    print(f"hermes: {printable(message)}", file=sys.stderr, flush=True)


def announced(scope: Scope) -> Scope:
    for warning in scope.warnings:
        warn(warning)
    return scope


def report(error: HermesError) -> None:
    print(printable(error.message), file=sys.stderr)
    if error.hint:
        print(f"hint: {printable(error.hint)}", file=sys.stderr)


def write_exactly(data: bytes) -> None:
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str), flush=True)


@contextmanager
def dropping_output_at_a_signal() -> Iterator[None]:
    """Python would wait at its exit until a reader has taken what is still in its buffers."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2):
            os.dup2(nowhere, descriptor)
        raise


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    # Piped output is never wrapped, so that it can be searched.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print(re.sub(r"(?<! ) +$", "", captured.get(), flags=re.MULTILINE), end="")
