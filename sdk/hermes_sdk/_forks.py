"""Keeps a forked child away from its parent's shells and locks."""

import os

from hermes_sdk.errors import InputError

_private: set[int] = set()


def keep_from_children(descriptor: int) -> int:
    """A child that held it would keep a lease alive, or a shell from noticing our end."""
    _private.add(descriptor)
    return descriptor


def forget(descriptor: int) -> int:
    """Call it before the descriptor is closed."""
    _private.discard(descriptor)
    return descriptor


def require_process(owner: int) -> None:
    if os.getpid() != owner:
        raise InputError(
            "This session belongs to the process that opened it, and this is a forked child.",
            hint="Open a session of its own in each worker.",
        )


def _let_go() -> None:
    # Not closed, since the objects that own the numbers would later close a stranger's file.
    if _private:
        nothing = os.open(os.devnull, os.O_RDWR)
        while _private:
            os.dup2(nothing, _private.pop(), inheritable=False)
        os.close(nothing)


os.register_at_fork(after_in_child=_let_go)
