"""Notes which settings a backend reads, so that only a change to one of those replaces its sandbox."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any


def _reads_all(name: str) -> Callable[..., Any]:
    def method(self: "WatchedSettings", *arguments: Any) -> Any:
        self.read.update(dict.keys(self))
        return getattr(dict, name)(self, *arguments)

    return method


class WatchedSettings(dict[str, Any]):
    """A real dict, since plugins copy and serialise it. Any use of the whole reads every key."""

    def __init__(self, values: Mapping[str, Any], read: set[str]) -> None:
        super().__init__(values)
        self.read = read

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self.read.add(key)
        return super().get(key, default)

    def __iter__(self) -> Iterator[str]:
        """Having this makes `dict(self)` and `{**self}` go through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    items, values, copy, pop, setdefault = map(_reads_all, ("items", "values", "copy", "pop", "setdefault"))
