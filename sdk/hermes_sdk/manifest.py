"""`plugin.yaml`: what can be known about a plugin without importing it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from hermes_sdk.errors import PluginError

SettingType = Literal["str", "int", "float", "bool", "list", "dict", "secret"]

MANIFEST_NAMES = ("plugin.yaml", "plugin.yml")

_TYPES: dict[str, SettingType] = {
    **dict.fromkeys(("str", "string"), "str"),
    **dict.fromkeys(("int", "integer"), "int"),
    **dict.fromkeys(("float", "number"), "float"),
    **dict.fromkeys(("bool", "boolean"), "bool"),
    **dict.fromkeys(("list", "array"), "list"),
    **dict.fromkeys(("dict", "object"), "dict"),
    "secret": "secret",
}
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_FIX = "Correct plugin.yaml, or ask the plugin's author to."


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

    def check(self, value: object) -> Any:
        """`value` in this setting's type. The ValueError completes a sentence that starts with the key."""
        typed = _typed(value, self.type)
        if typed is None and self.required:
            raise ValueError("is required")
        if typed is not None and self.choices:
            for item in typed if self.type == "list" else [typed]:
                if item not in self.choices:
                    raise ValueError(f"must be one of {', '.join(map(str, self.choices))}, not {item!r}")
        return typed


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
    problems: tuple[str, ...] = ()
    """One sentence for each field that was left out because it is malformed."""

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        """Needs PyYAML. The name defaults to that of the directory."""
        from hermes_sdk._yaml import read_mapping

        try:
            return cls.of(read_mapping(path), path.parent.name)
        except (OSError, ValueError) as error:
            raise PluginError(f"Cannot read {path}: {error}", hint=_FIX) from error

    @classmethod
    def of(cls, raw: Mapping[str, Any], default_name: str) -> "Manifest":
        """One bad field does not hide the others, so credentials stay stripped whatever else is wrong."""
        problems: list[str] = []

        def take(label: str, value: object, read: Callable[[Any], Any], default: Any) -> Any:
            try:
                return default if value is None else read(value)
            except ValueError as error:
                problems.append(f"{label} {error}")
                return default

        def top(key: str, read: Callable[[Any], Any], default: Any) -> Any:
            return take(key, raw.get(key), read, default)

        schema = {
            key: take(f"config_schema.{key}", entry, _setting, SettingSpec())
            for key, entry in top("config_schema", _mapping, {}).items()
        }
        return cls(
            name=top("name", _text, "") or default_name,
            version=top("version", _text, ""),
            description=top("description", _text, ""),
            kind=top("kind", _text, "").lower() or "standalone",
            backends=tuple(dict.fromkeys(name.lower() for name in top("backends", _words, ()))),
            strip_env_keys=top("strip_env_keys", _variables, None),
            hooks=top("hooks", _words, ()) + top("provides_hooks", _words, ()),
            config_schema={key: _named(key, spec) for key, spec in schema.items()},
            raw=raw,
            problems=tuple(problems),
        )

    @cached_property
    def secret_keys(self) -> frozenset[str]:
        """Every variable that the manifest marks as a credential, in any of the three ways."""
        keys = {spec.env for spec in self.config_schema.values() if spec.type == "secret"}
        for section in ("requires_env", "optional_env"):
            if isinstance(items := self.raw.get(section), list):
                marked = (item for item in items if isinstance(item, Mapping) and item.get("secret"))
                keys.update(str(item["name"]) for item in marked if item.get("name"))
        return frozenset(keys).union(self.strip_env_keys or ())


def _text(value: object) -> str:
    if isinstance(value, list | Mapping):
        raise ValueError("must be text, not a list or a mapping")
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def _mapping(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"must be a mapping, not {value!r}")
    return value


def _words(value: object) -> tuple[str, ...]:
    """A list of names. People also write one name alone, or several on a line."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | Mapping) for item in items):
        raise ValueError(f"must be a list of names, not {value!r}")
    return tuple(word for item in items if item is not None for word in _text(item).replace(",", " ").split())


def _variables(value: object) -> frozenset[str]:
    names = _words(value)
    if wrong := [name for name in names if not _VARIABLE.fullmatch(name)]:
        raise ValueError(f"must list names of variables, and {wrong[0]!r} is none")
    return frozenset(names)


def _typed(value: Any, kind: SettingType) -> Any:
    if value is None:
        return None
    try:
        match kind:
            case "bool":
                return _BOOLEANS[_text(value).lower()]
            case "int":
                return int(_text(value))
            case "float":
                return float(_text(value))
            case "str" | "secret":
                return value if isinstance(value, str) else _text(value)
            case _ if isinstance(value, list if kind == "list" else Mapping):
                return value
            case _:
                raise ValueError(value)
    except (KeyError, ValueError):
        raise ValueError(f"has the value {value!r}, which is no {kind}") from None


def _setting(value: object) -> SettingSpec:
    entry = {"type": value} if isinstance(value, str) else _mapping(value)
    default = entry.get("default")
    written = _text(entry.get("type") or ("str" if default is None else type(default).__name__))
    if (kind := _TYPES.get(written.lower())) is None:
        raise ValueError(f"has the type {written!r}; use one of {', '.join(dict.fromkeys(_TYPES.values()))}")
    choices = _typed(entry.get("choices"), "list") or ()
    return SettingSpec(
        type=kind,
        default=_typed(default, kind),
        required=bool(_typed(entry.get("required"), "bool")),
        label=_text(entry.get("label") or ""),
        description=_text(entry.get("description") or ""),
        choices=tuple(choice if kind == "list" else _typed(choice, kind) for choice in choices),
        env=_text(entry.get("env") or ""),
    )


def _named(key: str, spec: SettingSpec) -> SettingSpec:
    """A secret that names no variable lives under its own key, in capitals."""
    if spec.type != "secret" or spec.env:
        return spec
    return replace(spec, env=re.sub(r"\W", "_", key).upper())
