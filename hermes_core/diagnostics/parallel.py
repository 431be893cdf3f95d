"""Calls plugins side by side, so that one that raises or hangs spoils only its own answer."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from hermes_sdk import BackendUnavailable
from hermes_sdk._waiting import Task

T = TypeVar("T")


def ask_each(ask: Callable[[str], T], names: Sequence[str], seconds: float) -> dict[str, T | BaseException]:
    late = BackendUnavailable(f"It did not answer within {seconds:g} seconds.")
    tasks = {name: Task(partial(ask, name), "diagnosis") for name in names}
    deadline = time.monotonic() + seconds
    return {
        name: (task.error or task.result()) if task.finished.wait(deadline - time.monotonic()) else late
        for name, task in tasks.items()
    }
