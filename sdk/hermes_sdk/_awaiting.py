"""Lets a vendor write any method as `async def`, and lets its callers not care."""

import functools
import inspect
import math
import sys
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias, TypeVar, overload

from hermes_sdk._waiting import raise_if_cancelled
from hermes_sdk.errors import HermesError, InputError

T = TypeVar("T")

OrAsync: TypeAlias = Any
"""In `-> X | OrAsync`, it lets an override be `async def`, while callers still see an X."""


@overload
def awaited(value: Awaitable[T], timeout: float = ...) -> T: ...
@overload
def awaited(value: T, timeout: float = ...) -> T: ...
def awaited(value: Any, timeout: float = math.inf) -> Any:
    """Runs an awaitable on the SDK's event loop, and waits for its result. Any other value is returned as is.

    When the caller's command or call is cancelled, so is the coroutine, and this raises `Cancelled`.

    Args:
        value: What a method returned.
        timeout: The seconds after which the coroutine is cancelled, and `TimeoutError` is raised.
    """
    if not inspect.isawaitable(value):
        return value
    from hermes_sdk._loop import the_loop

    try:
        refuse_on_the_loop()
        raise_if_cancelled()
    except HermesError:
        if inspect.iscoroutine(value):
            value.close()
        raise
    return the_loop().run(value, timeout)


def on_the_loop() -> bool:
    # Looked up and not imported, since asyncio is slow to load and most backends never need it.
    is_loop_thread = getattr(sys.modules.get(f"{__package__}._loop"), "is_loop_thread", None)
    return bool(is_loop_thread and is_loop_thread())


def refuse_on_the_loop() -> None:
    if on_the_loop():
        raise InputError(
            "A backend's coroutine made a blocking call, which would stop the event loop that it runs on.",
            hint="Await it if it is async, and otherwise use `await asyncio.to_thread(...)`.",
        )


def accept_async(cls: type, names: Iterable[str]) -> None:
    """Makes these methods, where they are `async def`, wait for their result unless a coroutine calls them.

    It is done once for the class, so that no caller can forget it and drop a coroutine unrun.
    """
    for name in names:
        member = inspect.getattr_static(cls, name, None)
        is_static = isinstance(member, staticmethod | classmethod)
        method = getattr(member, "__func__", None) if is_static else member
        if not inspect.isfunction(method) or getattr(method, "_hermes_waits", None) is method:
            continue
        if inspect.iscoroutinefunction(method) or inspect.iscoroutinefunction(inspect.unwrap(method)):
            kind: Any = type(member)
            setattr(cls, name, kind(_waiting(method)) if is_static else _waiting(method))


def _waiting(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wait(*args: Any, **kwargs: Any) -> Any:
        value = method(*args, **kwargs)
        return value if on_the_loop() else awaited(value)

    vars(wait)["_hermes_waits"] = wait
    return wait
