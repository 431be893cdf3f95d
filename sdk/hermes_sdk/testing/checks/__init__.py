"""Every check of the kit, in the order in which they run. Their ids are stable.

Each `Group` at the top level of a module in this package is part of the kit.
"""

import importlib
import pkgutil

from hermes_sdk.testing.check import Check, Group

# What needs no sandbox comes first, then what the rest relies on. Other groups follow, by name.
_FIRST = (
    *("manifest", "packaging", "provider", "environment", "flags", "secrets"),
    *(
        "exit",
        "command",
        "stdin",
        "bytes",
        "output",
        "plain",
        "state",
        "survival",
        "background",
        "timeout",
        "cancel",
    ),
    *("exec", "parallel", "jobs", "files", "concurrency"),
    *("isolation", "persistence", "cleanup"),
)


def _groups() -> list[Group]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    # By identity, since one module may import another's group to add to it.
    groups = {id(value): value for m in modules for value in vars(m).values() if isinstance(value, Group)}
    places = {name: place for place, name in enumerate(_FIRST)}
    return sorted(groups.values(), key=lambda group: (places.get(group.name, len(places)), group.name))


CHECKS: tuple[Check, ...] = tuple(check for group in _groups() for check in group)
