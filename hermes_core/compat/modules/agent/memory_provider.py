import threading
from collections.abc import Callable, Iterable, Mapping
from contextvars import copy_context
from typing import Any


def spawn_context_thread(
    target: Callable[..., object],
    *,
    name: str,
    daemon: bool = True,
    args: Iterable[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
) -> threading.Thread:
    """A thread, not yet started, that serves the same profile as its creator."""
    return threading.Thread(
        target=copy_context().run, args=(target, *args), kwargs=kwargs, name=name, daemon=daemon
    )
