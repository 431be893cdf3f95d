"""`plugin.yaml`: what can be known about a plugin without importing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

SettingType = Literal["str", "int", "float", "bool", "list", "dict", "secret"]


@dataclass(frozen=True, kw_only=True)
class SettingSpec:
    """One entry of `config_schema`. A secret lives in `.env` under the name `env`, never in config.yaml."""

    type: SettingType = "str"
    default: Any = None
    required: bool = False
    label: str = ""
    description: str = ""
    choices: tuple[Any, ...] = ()
    env: str = ""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    name: str
    version: str = ""
    description: str = ""
    kind: str = "standalone"
    backends: tuple[str, ...] = ()
    strip_env_keys: frozenset[str] | None = None
    """None when the manifest does not say, so the plugin must be loaded to find out."""
    hooks: tuple[str, ...] = ()
    config_schema: Mapping[str, SettingSpec] = field(default_factory=dict)
    raw: Mapping[str, Any] = field(default_factory=dict, repr=False)
