"""Questions that a plugin asks in `post_setup`. Without a terminal, each takes its default."""

import sys
from collections.abc import Sequence

import questionary


def prompt(question: str, default: str | None = None, password: bool = False) -> str:
    if not sys.stdin.isatty():
        return default or ""
    ask = questionary.password(question) if password else questionary.text(question, default=default or "")
    return str(ask.unsafe_ask()).strip() or default or ""


def prompt_choice(
    question: str, choices: Sequence[object], default: int = 0, description: str | None = None
) -> int:
    if not sys.stdin.isatty():
        return default
    options = [questionary.Choice(str(choice), value=index) for index, choice in enumerate(choices)]
    return int(questionary.select(question, options, options[default], instruction=description).unsafe_ask())
