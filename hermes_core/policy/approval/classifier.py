"""Applies the table of rules and the list of places to one command."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.places import Places, changed_paths
from hermes_core.policy.approval.rules import (
    ALIASES,
    RULES,
    VALUED_OPTIONS,
    Rule,
    access,
    data_files,
    machine,
    verbs,
)
from hermes_core.policy.approval.words import Arguments

# They read `--rec` as `--recursive`.
_ABBREVIATING = frozenset({"git", "rm", "chmod", "chown", "chgrp", "chcon", "setfacl", "tar", "wipefs"})
_REHEARSAL = (
    r" (--?help|--(dry-?run|what-if|pretend|noop|preview-only)(=(true|client|server|1))?)( (?!false)|$)| -h$"
    r"| (rollback|promote) status\b"
)


class Danger(NamedTuple):
    rule: str
    evidence: str
    redirection: bool = False


class _Row(NamedTuple):
    name: str
    rule: Rule
    subcommands: list[list[str]]
    needed: frozenset[str]
    """One of these must be an operand, which rules out most rows at once. Empty if nothing is certain."""
    options: frozenset[str]


@cache
def _index() -> dict[str, list[tuple[str, Rule]]]:
    index: dict[str, list[tuple[str, Rule]]] = {}
    for name, rules in RULES.items():
        for rule in rules:
            for program in rule.command.partition(" ")[0].split("|"):
                index.setdefault(program, []).append((name, rule))
    return index


@cache
def _rows(program: str) -> list[_Row]:
    rows = []
    for name, rule in _index()[program]:
        parts = rule.command.split()[1:]
        needed = next((part.split("|") for part in parts if "*" not in part and part != "..."), [])
        subcommands = [part.split("|") for part in parts]
        rows.append(_Row(name, rule, subcommands, frozenset(needed), frozenset(rule.options.split())))
    return rows


def dangers_of(command: Command, places: Places) -> Iterator[Danger]:
    for path in command.writes:
        if place := places.name(path, command.cwd):
            yield Danger(place, f"> {path}", redirection=True)
        elif data_files.is_emptied(path, command):
            yield Danger("move or empty data", f"> {path}", redirection=True)
        elif path.startswith(("/dev/tcp/", "/dev/udp/")) and (name := access.over_a_socket(command)):
            yield Danger(name, f"{command.text} > {path}", redirection=True)
    if not command.words:
        return
    place = None
    for path in changed_paths(command):
        if place := places.name(path, command.cwd):
            break
    name = _first_rule(command)
    if name and not (place and name == "move or empty data"):  # the place says the same, more exactly
        yield Danger(name, command.text)
    if place:
        yield Danger(place, command.text)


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
    program = command.program
    if "@" in program or "=" in program or "[" in program:  # a package with its version or its extras
        program = re.split(r"[@=\[]", program)[0]
    if program == "cli" and command.words[0].startswith("@"):  # `npx @railway/cli`
        program = command.words[0][1:].partition("/")[0]
    return ALIASES.get(program, program)


def _first_rule(command: Command) -> str | None:
    program = _family(command)
    if program in _index():
        arguments = Arguments(command.words[1:], VALUED_OPTIONS.get(program, "").split())
        operands = set(arguments.operands)
        for name, rule, subcommands, needed, options in _rows(program):
            if (
                (not needed or not needed.isdisjoint(operands))
                and (
                    not options
                    or not options.isdisjoint(arguments.options)
                    or _abbreviates(program, arguments, rule.options)
                )
                and (not subcommands or _starts_with(arguments, subcommands))
                and _matches(rule, command, arguments)
                and not _only_rehearses(command, name)
            ):
                return name
    guess = verbs.danger_by_name(program, command)
    return guess if guess and not _only_rehearses(command, guess) else None


def _only_rehearses(command: Command, name: str) -> bool:
    if command.words[-1] in ("--help", "--version") and len(command.words) <= 3 and not command.piped_from:
        return True
    # The machine's own programs do not share these conventions: BSD's `rm -r a --help` removes `a`.
    if name in machine.RULES:
        return False
    return "help" in (*command.words[1:2], command.words[-1]) or bool(re.search(_REHEARSAL, command.text))


def _starts_with(arguments: Arguments, subcommands: Sequence[list[str]]) -> bool:
    """An operand after an option may be that option's value, so it is passed over if it does not fit."""
    operands, anywhere = enumerate(arguments.operands), False
    for choices in subcommands:
        if choices == ["..."]:
            anywhere = True
            continue
        for index, word in operands:
            if word in choices or any("*" in choice and fnmatchcase(word, choice) for choice in choices):
                break
            if not anywhere and index not in arguments.after_option:
                return False
        else:
            return False
        anywhere = False
    return True


def _matches(rule: Rule, command: Command, arguments: Arguments) -> bool:
    return (
        not (rule.unless and arguments.has(rule.unless))
        and (not rule.operand or any(re.fullmatch(rule.operand, word) for word in arguments.operands))
        and (not rule.text or bool(re.search(rule.text, command.text_with_variables)))
        and not (rule.unless_text and re.search(rule.unless_text, command.text_with_variables))
        and (rule.condition is None or rule.condition(command, arguments))
    )


def _abbreviates(program: str, arguments: Arguments, options: str) -> bool:
    return program in _ABBREVIATING and any(
        len(given) > 3 and given[1] == "-" and given in options for given in arguments.options
    )
