from hermes_core.compat.state import PluginState

__all__ = ["PluginState"]
