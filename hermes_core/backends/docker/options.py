"""Reads `docker_extra_args` as the engine would, so that no spelling of an option goes unnoticed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hermes_sdk import ConfigError

_LETTERS = {
    "a": "attach",
    "c": "cpu-shares",
    "d": "detach",
    "e": "env",
    "h": "hostname",
    "i": "interactive",
    "l": "label",
    "m": "memory",
    "p": "publish",
    "P": "publish-all",
    "q": "quiet",
    "t": "tty",
    "u": "user",
    "v": "volume",
    "w": "workdir",
}
_ALIASES = {"net": "network", "net-alias": "network-alias", "dns-opt": "dns-option"}
_SWITCHES = {
    *("detach", "env-host", "help", "init", "interactive", "no-healthcheck", "oom-kill-disable"),
    *("privileged", "publish-all", "quiet", "read-only", "replace", "rm", "rootfs", "tty", "use-api-socket"),
}


class Option(NamedTuple):
    name: str
    value: str

    def __str__(self) -> str:
        """The one spelling that the engine is given. It cannot take in the argument after it."""
        return f"--{self.name}={self.value}"

    @property
    def is_off(self) -> bool:
        return self.name in _SWITCHES and self.value.lower() in {"0", "f", "false"}


def parse_options(arguments: Sequence[str]) -> tuple[Option, ...]:
    options = []
    waiting = list(arguments)
    while waiting:
        word = waiting.pop(0)
        if long := re.fullmatch(r"--([a-z][a-z0-9-]*)(?:=(.*))?", word, re.S):
            name, value = _ALIASES.get(long[1], long[1]), long[2]
        elif re.match(r"-\S", word) and word[1] in _LETTERS:
            name, rest = _LETTERS[word[1]], word[2:]
            value = rest.removeprefix("=") if rest else None
            if name in _SWITCHES and rest and not rest.startswith("="):  # as in -itv
                waiting.insert(0, f"-{rest}")
                value = None
            elif rest.startswith(" "):
                raise _not_an_option(word)
        else:
            raise _not_an_option(word)
        if value is None:
            takes_next = name not in _SWITCHES and waiting and not re.match(r"-\D", waiting[0])
            value = waiting.pop(0) if takes_next else "true"
        options.append(Option(name, value))
    return tuple(options)


def _not_an_option(word: str) -> ConfigError:
    return ConfigError(
        f"terminal.docker_extra_args holds {word!r}, which is not an option of `docker run`.",
        hint="Write each option as one item, such as --gpus=all. The image is terminal.docker_image.",
    )
