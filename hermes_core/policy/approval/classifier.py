"""Applies the table of rules and the list of places to one command."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.places import Places, changed_paths
from hermes_core.policy.approval.rules import RULES, VALUED_OPTIONS, Rule
from hermes_core.policy.approval.words import Arguments


class Danger(NamedTuple):
    rule: str
    evidence: str
    redirection: bool = False


def _by_program() -> dict[str, list[tuple[str, Rule, list[list[str]]]]]:
    index: dict[str, list[tuple[str, Rule, list[list[str]]]]] = {}
    for name, rules in RULES.items():
        for rule in rules:
            programs, *subcommands = (part.split("|") for part in rule.command.split())
            for program in programs:
                index.setdefault(program, []).append((name, rule, subcommands))
    return index


_INDEX = _by_program()


def dangers_of(command: Command, places: Places) -> Iterator[Danger]:
    for path in command.writes:
        if place := places.name(path, command.cwd):
            yield Danger(place, f"> {path}", redirection=True)
    if not command.words:
        return
    if name := _first_rule(command):
        yield Danger(name, command.text)
    for path in changed_paths(command):
        if place := places.name(path, command.cwd):
            yield Danger(place, command.text)
            return


def _family(command: Command) -> str:
    """The name that the table knows a program by: `mkfs.ext4` is `mkfs`, and `python3.12` is `python`."""
    if command.role:
        return command.role
    if command.words[0].startswith("/etc/init.d/"):
        return "service"
    if command.words[0].startswith(("$(", "`")):
        return "$("
    if command.program.startswith(("mkfs", "newfs", "fsck", "python")):
        return re.split(r"[._\d]", command.program)[0]
    return command.program


def _first_rule(command: Command) -> str | None:
    program = _family(command)
    if program not in _INDEX:
        return None
    arguments = Arguments(command.words[1:], VALUED_OPTIONS.get(program, "").split())
    if command.words[-1] in ("--help", "--version") and len(command.words) <= 3 and not command.piped_from:
        return None
    for name, rule, subcommands in _INDEX[program]:
        if _starts_with(arguments.operands, subcommands) and _matches(rule, command, arguments):
            return name
    return None


def _starts_with(operands: Sequence[str], subcommands: list[list[str]]) -> bool:
    for index, choices in enumerate(subcommands):
        if index >= len(operands) or operands[index] not in choices:
            return False
    return True


def _matches(rule: Rule, command: Command, arguments: Arguments) -> bool:
    return (
        (not rule.options or arguments.has(rule.options) or _abbreviates(arguments, rule.options))
        and not (rule.unless and arguments.has(rule.unless))
        and (not rule.operand or any(re.fullmatch(rule.operand, word) for word in arguments.operands))
        and (rule.condition is None or rule.condition(command, arguments))
    )


def _abbreviates(arguments: Arguments, options: str) -> bool:
    """GNU programs and git read `--rec` as `--recursive`."""
    return any(len(given) > 3 and given[1] == "-" and given in options for given in arguments.options)
