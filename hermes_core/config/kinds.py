"""What the command line needs of the settings' types, which live in the SDK."""

from hermes_sdk._text import Bare

__all__ = ["Bare"]
