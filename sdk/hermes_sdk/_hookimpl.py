"""pluggy's marker for the project `hermes`."""

from typing import TYPE_CHECKING

try:
    from pluggy import HookimplMarker

    hookimpl = HookimplMarker("hermes")
except ImportError:
    # A bundled plugin runs in a host that need not have pluggy, and calls no hook through it.
    if not TYPE_CHECKING:

        def hookimpl(function=None, **options):
            return function or (lambda function: function)
