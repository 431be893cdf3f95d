"""The conformance kit. Subclass `ProviderConformance`, or run `hermes plugins test BACKEND`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hermes_sdk.testing.conformance import ProviderConformance

__all__ = ["ProviderConformance"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # On first use, so that the command line runs the checks without importing pytest.
        if name != "ProviderConformance":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from hermes_sdk.testing.conformance import ProviderConformance

        return ProviderConformance
