"""The variables that a .env file sets, and references to variables in settings."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hermes_core.config.dotenv_file import require_within_limits, statements
from hermes_core.config.locations import LOCATION_VARIABLES
from hermes_core.config.problems import Problem
from hermes_sdk import ConfigError

Source = Literal["managed", "profile", "project", "shell"]

_REFERENCE = re.compile(r"\$(\$?)\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^${}]*))?\}")


class Variable(NamedTuple):
    value: str
    source: Source
    path: Path | None = None
    line: int | None = None

    def __repr__(self) -> str:
        return f"Variable(<hidden>, {self.source!r}, {self.path!r})"


@lru_cache(maxsize=64)
def read_variables(text: str, path: Path, source: Source) -> tuple[dict[str, Variable], tuple[Problem, ...]]:
    try:
        require_within_limits(text, path)
    except ConfigError as error:
        return {}, (Problem.of(error),)
    variables, problems = {}, []
    for statement in statements(text):
        place = f"{path}, line {statement.line}"
        if statement.malformed:
            # The line is not quoted, since it may hold a credential.
            vital = source == "managed" or "TERMINAL_" in statement.text
            message = f"{place} is not of the form NAME=value."
            problems.append(Problem("fatal" if vital else "warning", message, "Check its = and its quotes."))
        elif statement.name in LOCATION_VARIABLES:
            hint = "It is taken from the launch environment only."
            problems.append(Problem("warning", f"{statement.name} in {place} is ignored.", hint))
        elif statement.name and statement.value is not None:
            variables[statement.name] = Variable(statement.value, source, path, statement.line)
    return variables, tuple(problems)


def referenced_names(text: str) -> list[str]:
    return [name for escaped, name, _ in _REFERENCE.findall(text) if not escaped]


def expand(value: Any, variables: Mapping[str, str], *, must_exist: bool) -> Any:
    """Replaces `${NAME}` and `${NAME:-fallback}` in text and in lists. `$${NAME}` is the text `${NAME}`."""

    def replacement(match: re.Match[str]) -> str:
        escaped, name, fallback = match.groups()
        if escaped:
            return match[0][1:]
        if fallback is not None:
            return variables.get(name) or fallback
        if must_exist and name not in variables:
            raise ConfigError(
                f"refers to ${{{name}}}, which is not set",
                hint=f"Set {name}, or give a fallback: ${{{name}:-value}}. For the text itself: $${{{name}}}",
            )
        return variables.get(name, match[0])

    if isinstance(value, list):
        return [expand(item, variables, must_exist=must_exist) for item in value]
    if isinstance(value, str) and "${" in value:
        return type(value)(_REFERENCE.sub(replacement, value))
    return value
