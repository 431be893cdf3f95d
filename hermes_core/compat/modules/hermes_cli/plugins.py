from hermes_core.compat.context import PluginContext
from hermes_core.compat.state import PluginState

__all__ = ["PluginContext", "PluginState", "discover_plugins"]


def discover_plugins(force: bool = False) -> None:
    """Has nothing to do: a plugin's code runs only after discovery."""
