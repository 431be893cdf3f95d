"""A plugin's small store of JSON values, in the file where Hermes Agent keeps it."""

import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock

from hermes_core.compat.host import current_host
from hermes_sdk import InputError, PluginError
from hermes_sdk._atomic import new_file

QUOTA_BYTES = 10 * 1024 * 1024


class PluginState:
    def __init__(self, plugin_id: str, skill_namespace: str = "", *, home: Path | None = None) -> None:
        self.data_dir = (
            (home or current_host().scope.home) / "plugin-data" / _namespace(skill_namespace or plugin_id)
        )
        self.path = self.data_dir / "state.json"

    def get(self, key: str, default: Any = None) -> Any:
        return self._read().get(_checked(key), default)

    def set(self, key: str, value: Any) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.data_dir / ".state.json.lock"):
            data = json.dumps(self._read() | {_checked(key): value}).encode()
            if len(data) > QUOTA_BYTES:
                raise InputError(
                    f"{self.path} would pass its limit of 10 MiB.", hint="Use files in data_dir."
                )
            with new_file(self.path, locked=True) as file:
                file.write(data)

    def _read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError) as error:
            raise PluginError(f"{self.path} is damaged: {error}", hint="Repair or remove it.") from error


def _checked(key: str) -> str:
    if not isinstance(key, str) or not re.fullmatch(r"[A-Za-z0-9_.:-]{1,128}", key):
        raise InputError(f"{key!r} is no state key.", hint="Use up to 128 letters, digits and `_.:-`.")
    return key


def _namespace(name: str) -> str:
    slug = re.sub(r"[^a-z0-9_-]", "-", name.lower()).strip("-_") or "plugin"
    return f"agent-plugin-{slug}-{sha256(name.encode()).hexdigest()[:8]}"
