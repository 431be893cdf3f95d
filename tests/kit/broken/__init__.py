"""The catalogue of deliberately broken backends: the `BROKEN` list of each module here."""

import importlib
import pkgutil

CATALOGUE = [
    broken
    for found in pkgutil.iter_modules(__path__)
    for broken in getattr(importlib.import_module(f"{__name__}.{found.name}"), "BROKEN", ())
]
