"""Settings: every layer goes through one resolver, into one immutable scope."""

from hermes_core.config.launch import Launch, parse_overlay
from hermes_core.config.layers import Layer
from hermes_core.config.locations import list_profiles
from hermes_core.config.problems import PinnedError, Problem
from hermes_core.config.resolver import examine, resolve
from hermes_core.config.scope import Scope
from hermes_core.config.sources import Loaded, Managed
from hermes_core.config.tree import Leaf, Origin
from hermes_core.config.variables import Variable
from hermes_core.config.writes import save, set_value, set_variable, unset_value, unset_variable, update_list

__all__ = [
    "Launch",
    "Layer",
    "Leaf",
    "Loaded",
    "Managed",
    "Origin",
    "PinnedError",
    "Problem",
    "Scope",
    "Variable",
    "examine",
    "list_profiles",
    "parse_overlay",
    "resolve",
    "save",
    "set_value",
    "set_variable",
    "unset_value",
    "unset_variable",
    "update_list",
]
