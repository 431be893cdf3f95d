"""What a backend wants to be told, from its `config_schema` and its `get_setup_schema()`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hermes_core.config import Origin, Scope
from hermes_core.config.checking import checked
from hermes_core.config.keys import SETTINGS, VARIABLE_KEYS, split_key
from hermes_core.config.plugin_settings import check_setting, settings_path
from hermes_sdk import TerminalEnvironmentProvider
from hermes_sdk._text import Bare
from hermes_sdk.manifest import Manifest, SettingSpec


@dataclass(frozen=True)
class Field:
    name: str
    """What `--option` calls it."""
    spec: SettingSpec
    key: str = ""
    """Its place in config.yaml. Without one, it is the variable `spec.env` in .env."""
    current: Any = None
    locked_by: str = ""

    @property
    def label(self) -> str:
        return self.spec.label or self.name

    @property
    def secret(self) -> bool:
        return self.spec.type == "secret"

    @property
    def is_set(self) -> bool:
        return self.current not in (None, "")

    def check(self, text: str) -> None:
        """Raises ConfigError for an answer of the wrong type."""
        path, origin = split_key(self.key), Origin("Not saved")
        if self.key in SETTINGS:
            checked(path, Bare(text), SETTINGS[self.key].kind, origin)
        elif self.key and "${" not in text:
            check_setting(path, Bare(text), {path[-1]: self.spec}, origin)


def fields_of(scope: Scope, provider: TerminalEnvironmentProvider, manifest: Manifest | None) -> list[Field]:
    declared = list(_from_manifest(manifest)) if manifest else []
    taken = {field.spec.env for field in declared}
    listed = [_from_schema(item) for item in provider.get_setup_schema().get("env_vars") or ()]
    return [_as_it_is(scope, field) for field in declared + [f for f in listed if f.spec.env not in taken]]


def _from_manifest(manifest: Manifest) -> Iterator[Field]:
    for name, spec in manifest.config_schema.items():
        key = "" if spec.type == "secret" else ".".join((*settings_path(manifest.name), name))
        yield Field(name, spec, key)


def _from_schema(item: Mapping[str, Any]) -> Field:
    variable = str(item["key"])
    key = VARIABLE_KEYS.get(variable, "")
    spec = SettingSpec(
        type="secret" if not key and item.get("secret", True) else "str",
        label=str(item.get("prompt") or ""),
        description=str(item.get("url") or ""),
        required=bool(item.get("required")),
        env=variable,
    )
    return Field(key.removeprefix("terminal.") or variable, spec, key)


def _as_it_is(scope: Scope, field: Field) -> Field:
    if field.key:
        leaf = scope.leaf(field.key)
        current = field.spec.default if leaf.value is None else leaf.value
        return replace(field, current=current, locked_by=str(leaf.origin.path) if leaf.pinned else "")
    if variable := scope.variable(field.spec.env):
        locked_by = str(variable.path) if variable.source == "managed" else ""
        return replace(field, current=variable.value, locked_by=locked_by)
    return field
