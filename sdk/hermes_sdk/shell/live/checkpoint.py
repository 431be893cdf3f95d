"""The host's copy of the worker's state: its last whole listing, and the variables that changed since."""

import copy
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from hermes_sdk.shell.live.effects import effects_of
from hermes_sdk.shell.live.remains import MARKER, Remains
from hermes_sdk.shell.quoting import to_text
from hermes_sdk.shell.state import Dump

_FUNCTION = re.compile(rb"^(?:function )?(\S+) \(\) $", re.MULTILINE)
# The value of an integer is arithmetic, and that of a reference is another variable's.
_ALIAS_OR_COMPUTED = re.compile(rb"\n(?:alias (?:-- )?|declare -[a-zA-Z]*[in][a-zA-Z]* )([^=\n]+)")


class Checkpoint:
    """Parsed only when it is needed, which for most commands is never."""

    def __init__(self, text: bytes) -> None:
        self.remains = Remains.of(text)
        self.is_behind = False
        """A later checkpoint was lost on its way."""
        self._text = text.rpartition(MARKER)[0]
        self._amendments: dict[str, Dump] = {}

    @cached_property
    def dump(self) -> Dump:
        dump = Dump(self._text)
        for name, listing in self._amendments.items():
            dump.adopt(name, listing)
        return dump

    def amended(self, names: Iterable[str], listing: Dump) -> "Checkpoint":
        """A copy in which these variables are as the listing has them."""
        later = copy.copy(self)
        later._amendments = self._amendments | dict.fromkeys(names, listing)
        vars(later).pop("dump", None)
        return later

    def changed_by(self, command: str) -> Collection[str] | None:
        """All the variables that a command can change in this shell, or None if it can change more."""
        effects = effects_of(command)
        if effects is None or self.is_behind or self.remains.traps:
            return None
        return effects.variables if all(map(self._active_names.isdisjoint, effects)) else None

    @cached_property
    def _active_names(self) -> frozenset[str]:
        """Names whose use does more than a command's text shows."""
        found = _FUNCTION.findall(self._text) + _ALIAS_OR_COMPUTED.findall(b"\n" + self._text)
        return frozenset(map(to_text, found))
