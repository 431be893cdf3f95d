"""The questions that `hermes setup` asks in a terminal. Each raises KeyboardInterrupt at Ctrl-C."""

import json
import shutil
import textwrap
from collections.abc import Sequence

import questionary

from hermes_core.cli.output import printable
from hermes_core.cli.setup.fields import Field
from hermes_core.diagnostics import BackendRow
from hermes_sdk import ConfigError

_STYLE = questionary.Style([("pointer", "fg:ansicyan bold"), ("answer", "fg:ansicyan bold")])
_MARKS = {"ready": "ready", "needs_setup": "needs set-up", "unavailable": "unavailable"}
_COLOURS = {"ready": "fg:ansigreen", "needs_setup": "fg:ansiyellow", "unavailable": "fg:ansired"}


def pick_backend(rows: Sequence[BackendRow]) -> str:
    if not any(row.allowed for row in rows):
        raise ConfigError(
            "terminal.allowed_backends names no backend that is installed.",
            hint="See where it is set: hermes config explain terminal.allowed_backends",
        )
    active = next((row.name for row in rows if row.active and row.allowed), None)
    choices = [_choice(row, max(len(row.name) for row in rows)) for row in rows]
    question = "Where should commands run?"
    picker = questionary.select(question, choices, default=active, style=_STYLE, erase_when_done=True)
    name = str(picker.unsafe_ask())
    questionary.print(f"{question} {name}", style="bold")
    return name


def ask(field: Field) -> str | None:
    """The new value, or None to keep the present one."""
    label, spec = _line(field.label), field.spec
    if field.locked_by:
        print(f"  {label}: locked by your administrator ({printable(field.locked_by)})")
        return None
    if spec.description:
        questionary.print(f"  {printable(spec.description)}", style="fg:ansibrightblack")
    present = "" if field.secret or not field.is_set else _text(field.current)
    if spec.type == "bool":
        answer = _text(questionary.confirm(label, default=present == "true", style=_STYLE).unsafe_ask())
    elif spec.choices and spec.type != "list":
        choices = [questionary.Choice(_line(_text(each)), _text(each)) for each in spec.choices]
        default = next((choice for choice in choices if choice.value == present), None)
        answer = questionary.select(label, choices, default=default, style=_STYLE).unsafe_ask()
    else:
        note = "set" if field.secret else _line(present)
        note = f" [{note}]" if field.is_set else "" if spec.required else " (Enter skips)"
        prompt = questionary.password if field.secret else questionary.text
        answer = prompt(
            f"{label}{note}:", validate=lambda text: _judge(field, text), style=_STYLE
        ).unsafe_ask()
    return None if answer.strip() in ("", present) else answer.strip()


def confirm(question: str) -> bool:
    return bool(questionary.confirm(question, style=_STYLE).unsafe_ask())


def _choice(row: BackendRow, name_width: int) -> questionary.Choice:
    columns = shutil.get_terminal_size().columns  # the picker cuts off what does not fit
    summary = textwrap.shorten(_line(row.description), max(columns - name_width - 20, 10), placeholder="…")
    detail = textwrap.wrap(_line(f"{row.description} {row.detail}"), max(columns - 16, 20), max_lines=5)
    return questionary.Choice(
        [
            ("class:text", f"{row.name:{name_width}}  "),
            (_COLOURS[row.status], f"{_MARKS[row.status]:14}"),
            ("class:text", summary),
        ],
        value=row.name,
        disabled=None if row.allowed else "not allowed",
        description="\n  ".join(detail) or None,
    )


def _judge(field: Field, text: str) -> bool | str:
    if not text.strip():
        return field.is_set or not field.spec.required or "This is required."
    try:
        field.check(text.strip())
    except ConfigError as error:
        return _line(error.message.removeprefix("Not saved: ").replace(field.key, "It"))
    return True


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _line(text: str) -> str:
    return printable(" ".join(text.split()))
