"""Calls plugins side by side, so that one that raises or hangs spoils only its own answer."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from hermes_sdk import BackendUnavailable

T = TypeVar("T")


def ask_each(ask: Callable[[str], T], names: Sequence[str], seconds: float) -> dict[str, T | BaseException]:
    late = BackendUnavailable(f"It did not answer within {seconds:g} seconds.")
    answers: dict[str, T | BaseException] = dict.fromkeys(names, late)

    def work(name: str) -> None:
        try:
            answers[name] = ask(name)
        except BaseException as error:
            answers[name] = error

    # Not a pool, which would wait for a hung thread when the process exits.
    threads = [threading.Thread(target=work, args=(name,), daemon=True) for name in names]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(answers)
