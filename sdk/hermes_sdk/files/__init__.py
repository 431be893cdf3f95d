"""Reading, writing and copying files over any environment."""

from hermes_sdk.files.files import Files, Progress

__all__ = ["Files", "Progress"]
