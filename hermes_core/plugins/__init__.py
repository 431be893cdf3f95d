"""Finds plugins without importing them, and loads each when it is needed."""

from hermes_core.plugins.catalog import Catalog, discover
from hermes_core.plugins.info import PluginInfo

__all__ = ["Catalog", "PluginInfo", "discover"]
