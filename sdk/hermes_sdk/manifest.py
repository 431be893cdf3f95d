"""`plugin.yaml`: what can be known about a plugin without importing it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from hermes_sdk._kinds import BOOLEAN, DECLARABLE, VARIABLE_NAME, Kind, declared, natural
from hermes_sdk._text import Bare, decode, read_bytes
from hermes_sdk.errors import ConfigError, PluginError

__all__ = ["MANIFEST_NAMES", "Manifest", "SettingSpec", "SettingType"]

SettingType = Literal["str", "int", "float", "bool", "list", "dict", "secret"]
"""The types that a setting can have."""

MANIFEST_NAMES = ("plugin.yaml", "plugin.yml")
"""What a manifest's file may be called. The first that exists is read."""

_TYPES: dict[str, SettingType] = {
    **dict.fromkeys(("str", "string"), "str"),
    **dict.fromkeys(("int", "integer"), "int"),
    **dict.fromkeys(("float", "number"), "float"),
    **dict.fromkeys(("bool", "boolean"), "bool"),
    **dict.fromkeys(("list", "array"), "list"),
    **dict.fromkeys(("dict", "object"), "dict"),
    "secret": "secret",
}
_FIX = "Correct plugin.yaml, or ask the plugin's author to."


@dataclass(frozen=True, kw_only=True)
class SettingSpec:
    """One entry of `config_schema`.

    Args:
        type: What the value is read as. A `secret` lives in `.env`, never in config.yaml.
        default: The value when the user gives none. A mapping that the user gives is laid over it.
        required: Whether the user must give a value, if there is no default.
        label: What `hermes setup` calls the setting.
        description: What `hermes setup` and `hermes plugins show` say about it.
        choices: The values that are allowed, or for a list its items. Empty allows any.
        env: The variable that holds a secret.
    """

    type: SettingType = "str"
    default: Any = None
    required: bool = False
    label: str = ""
    description: str = ""
    choices: tuple[Any, ...] = ()
    env: str = ""

    def check(self, value: object) -> Any:
        """Returns a value in this setting's type, as the plugin gets it.

        Args:
            value: What the user gave, as text or already typed. None means that nothing was given.

        Raises:
            ValueError: The value is not allowed. The message completes a sentence that starts with the key.
        """
        if value is None:
            if self.required:
                raise ValueError("is required")
            return None
        kind = declared(self.type, self.choices, self.default)
        try:
            typed = natural(kind.read(value))
        except ValueError:
            raise ValueError(f"must be {kind.allowed}, not {value!r}") from None
        if kind.merges:
            return natural(self.default or {}) | {
                key: item for key, item in typed.items() if item is not None
            }
        return typed


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What a plugin says about itself.

    Args:
        name: The plugin's name.
        version: Its version, as written.
        description: One line for `hermes plugins list`.
        kind: `backend`, or another of Hermes Agent's kinds.
        backends: The names of its providers, in lower case.
        strip_env_keys: Its credentials. None when the manifest does not say, so the plugin must be loaded.
        hooks: The hooks that it implements.
        config_schema: Its settings, by key.
        raw: The whole file, in values that JSON can hold.
        problems: One sentence for each field that was left out because it is malformed.
    """

    name: str
    version: str = ""
    description: str = ""
    kind: str = "standalone"
    backends: tuple[str, ...] = ()
    strip_env_keys: frozenset[str] | None = None
    hooks: tuple[str, ...] = ()
    config_schema: Mapping[str, SettingSpec] = field(default_factory=dict)
    raw: Mapping[str, Any] = field(default_factory=dict, repr=False)
    problems: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        """Reads a manifest's file. Unlike `of`, it needs more than the standard library.

        Args:
            path: The file. The plugin's name defaults to that of its directory.

        Raises:
            PluginError: The file cannot be read, or is not a mapping in YAML.
        """
        from hermes_sdk._yaml import parse  # a bundle may have no PyYAML

        try:
            if (data := read_bytes(path)) is None:
                raise ConfigError(f"{path} does not exist.")
            raw = parse(decode(data, path).text, path, lenient=True).plain() or {}
        except ConfigError as error:
            raise PluginError(error.message, hint=_FIX) from error
        return cls.of(_as_json(raw), path.parent.name)

    @classmethod
    def of(cls, raw: Mapping[str, Any], default_name: str) -> "Manifest":
        """Builds a manifest. A bad field does not hide the others, so credentials stay stripped.

        Args:
            raw: The file's content, already parsed.
            default_name: The plugin's name, if `raw` gives none.
        """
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


def _as_json(value: Any) -> Any:
    """`on`, `1.10` and `010` stay text, since JSON would lose their spelling before their type is known."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, Bare):
        return typed if str(typed := natural(value)).lower() == value.lower() else str(value)
    return value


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
    if wrong := [name for name in names if not VARIABLE_NAME.fullmatch(name)]:
        raise ValueError(f"must list names of variables, and {wrong[0]!r} is none")
    return frozenset(names)


def _typed(label: str, value: Any, kind: Kind) -> Any:
    try:
        return None if value is None else natural(kind.read(value))
    except ValueError:
        raise ValueError(f"has {label} {value!r}, which must be {kind.allowed}") from None


def _setting(value: object) -> SettingSpec:
    entry = {"type": value} if isinstance(value, str) else _mapping(value)
    default = entry.get("default")
    written = _text(entry.get("type") or ("str" if default is None else type(default).__name__))
    if (kind := _TYPES.get(written.lower())) is None:
        raise ValueError(f"has the type {written!r}; use one of {', '.join(dict.fromkeys(_TYPES.values()))}")
    if not isinstance(choices := entry.get("choices") or [], list):
        raise ValueError(f"has the choices {choices!r}, which must be a list, such as [a, b]")
    if kind != "list":
        choices = [_typed("the choice", choice, DECLARABLE[kind]) for choice in choices]
    return SettingSpec(
        type=kind,
        default=_typed("the default", default, DECLARABLE[kind]),
        required=bool(_typed("required:", entry.get("required"), BOOLEAN)),
        label=_text(entry.get("label") or ""),
        description=_text(entry.get("description") or ""),
        choices=tuple(choices),
        env=_text(entry.get("env") or ""),
    )


def _named(key: str, spec: SettingSpec) -> SettingSpec:
    """A secret that names no variable lives under its own key, in capitals."""
    if spec.type != "secret" or spec.env:
        return spec
    return replace(spec, env=re.sub(r"\W", "_", key).upper())
