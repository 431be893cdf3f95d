"""The conformance kit. Subclass `ProviderConformance`, or run `hermes plugins test BACKEND`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hermes_sdk.testing.check import Check
    from hermes_sdk.testing.conformance import ProviderConformance

# Imported on first use, so that the command line runs the checks without importing pytest.
_MODULES = {"Check": "check", "ProviderConformance": "conformance"}

__all__ = ["Check", "ProviderConformance"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)
