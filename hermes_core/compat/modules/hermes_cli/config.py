from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import yaml

from hermes_core.compat.host import current_host
from hermes_core.config import save, set_variable, unset_value
from hermes_core.config.keys import below_backend


def load_config() -> dict[str, Any]:
    """The resolved settings, the administrator's included."""
    current_host().reads("TERMINAL_")
    settings: dict[str, Any] = current_host().scope.get("")
    return settings


load_config_readonly = load_config


def save_config(config: Mapping[str, Any]) -> None:
    """Writes only what differs from `load_config()`, so comments stay and a pin is refused aloud."""
    host = current_host()
    before, after = dict(_leaves(load_config())), dict(_leaves(config))
    changed = {key: value for key, value in after.items() if before.get(key) != value}
    names = [host.context.plugin_id, *(provider.name for provider in host.context.providers)]
    save(host.scope, changed, {}, claims=lambda path: any(below_backend(path, n) is not None for n in names))
    for key in before.keys() - after.keys():
        if host.scope.leaf(key).origin.path == get_config_path():
            unset_value(host.scope, key)
    host.scope = host.scope.reload()


def get_env_value(key: str) -> str | None:
    return current_host().variable(key)


def save_env_value(key: str, value: str) -> None:
    host = current_host()
    set_variable(host.scope, key, value)
    host.scope = host.scope.reload()


def get_config_path() -> Path:
    return current_host().scope.home / "config.yaml"


def get_env_path() -> Path:
    return current_host().scope.home / ".env"


def cfg_get(config: Any, *keys: str, default: Any = None) -> Any:
    for key in keys:
        if not isinstance(config, Mapping) or key not in config:
            return default
        config = config[key]
    return config


def fast_safe_load(stream: str | bytes | IO[Any]) -> Any:
    return yaml.safe_load(stream)


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        path = f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{path}.")
        elif value is not None:
            yield path, value
