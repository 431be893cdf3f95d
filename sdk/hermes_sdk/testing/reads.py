"""Records which credentials and settings a backend reads from its profile."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from hermes_sdk.scope import ProviderScope


class Reads:
    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self.settings: set[str] = set()
        self._recording = True

    def watching(self, scope: ProviderScope) -> ProviderScope:
        def secret(name: str) -> str | None:
            self._note(self.secrets, name)
            return scope.secret(name)

        settings = _Watched(scope.settings, lambda key: self._note(self.settings, key))
        return dataclasses.replace(scope, secret=secret, settings=settings)

    def stop(self) -> None:
        self._recording = False

    def _note(self, names: set[str], name: str) -> None:
        if self._recording:
            names.add(name)


class _Watched(dict[str, Any]):
    """A dict, as the core's settings are, since a backend may hand them to `json`."""

    def __init__(self, values: Mapping[str, Any], note: Callable[[str], None]) -> None:
        super().__init__(values)
        self._note = note

    def __getitem__(self, key: str) -> Any:
        self._note(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self._note(key)
        return super().get(key, default)
