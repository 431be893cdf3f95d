"""Calls plugins side by side, so that one that raises or hangs spoils only its own answer."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from hermes_sdk import BackendUnavailable
from hermes_sdk._waiting import POLL_SECONDS, Task

T = TypeVar("T")


class Late(BackendUnavailable):
    """No answer came in time."""


def ask_each(ask: Callable[[str], T], seconds: Mapping[str, float]) -> dict[str, T | BaseException]:
    """`seconds` has the names to ask about, each with its time. What is late is cancelled."""
    began, cancel = time.monotonic(), threading.Event()
    tasks = {name: Task(partial(ask, name), "diagnosis", cancel=cancel) for name in seconds}
    try:
        return {
            name: (task.error or task.result())
            if task.finished.wait(began + seconds[name] - time.monotonic())
            else Late(f"It did not answer within {seconds[name]:g} seconds.")
            for name, task in tasks.items()
        }
    finally:
        cancel.set()
        for task in tasks.values():  # time to end a download, should this process exit next
            task.finished.wait(4 * POLL_SECONDS)
