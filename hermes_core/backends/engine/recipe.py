"""The settings that a sandbox was made with, stored beside it so that a later change is noticed."""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

from hermes_sdk import ConfigError

VERSION = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(os.fsencode("\0".join(map(str, parts)))).hexdigest()[:10]


def dump_recipe(settings: Mapping[str, Any]) -> str:
    return json.dumps({"version": VERSION, "settings": settings}, sort_keys=True)


def require_same_recipe(task_id: str, stored: str, settings: Mapping[str, Any]) -> None:
    """A sandbox with other settings may hold work, so it is neither used nor removed."""
    if changes := _changes(stored, json.loads(json.dumps(settings))):
        raise ConfigError(
            f"The sandbox {task_id} no longer matches the settings: {changes}.",
            hint="Change them back to go on using it, "
            f"or delete it and its files with `hermes sandboxes remove {task_id}`.",
        )


def _changes(stored: str, wanted: Mapping[str, Any]) -> str:
    try:
        recipe = json.loads(stored)
        if recipe["version"] != VERSION:
            return "another version of hermes-terminal made it"
        made = dict(recipe["settings"])
    except (ValueError, TypeError, KeyError):
        return "its record of them cannot be read"
    return "; ".join(
        f"terminal.{key} was {json.dumps(made.get(key))} and is now {json.dumps(value)}"
        for key, value in wanted.items()
        if made.get(key) != value
    )
