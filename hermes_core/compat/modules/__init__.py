"""Hermes Agent's module names. Only hosted plugins reach them, through `compat.importing`."""
