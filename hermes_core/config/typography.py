"""Finds what a word processor, a wiki or a PDF has done to a rule that was copied from it."""

import re
from collections.abc import Sequence

from hermes_core.config.keys import KeyPath
from hermes_core.config.problems import Problem
from hermes_core.config.tree import Origin

_REMEDIES = {
    r"[\u2010-\u2015\u2212\ufe58\ufe63\uff0d]": "Type - or -- in its place",
    r"[\u2018-\u201f\u00ab\u00bb\u00b4\u2032\u2033]": "Type a straight quote in its place",
    r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]": "It is invisible, so type the rule anew",
    r"[\u2022\u2026\u2044\u2215\u2217\u2223\u02dc\u223c\u2192\uff0a\ufb00-\ufb06]": "Type it in plain ASCII",
}
_ODD_SPACES = {r"[\u00a0\u2000-\u200a\u202f\u3000]": "Type an ordinary space in its place"}
_IN_BRACKETS = re.compile(r"\[[^\]]{1,20}\]")


def mangled_rules(path: KeyPath, rules: Sequence[str], origin: Origin) -> list[Problem]:
    """Each rule stays in the list. A deny rule that cannot match is an error, since it protects nothing."""
    denies = path == ("approvals", "deny")
    remedies = _REMEDIES if denies else _REMEDIES | _ODD_SPACES  # deny rules take any space for a space
    problems = []
    for rule in (rule for rule in rules if not rule.isascii()):
        for pattern, remedy in remedies.items():
            if found := re.search(pattern, _IN_BRACKETS.sub("", rule)):
                message = (
                    f"{origin}: the rule {rule[:80]!r} of {'.'.join(path)} holds {_named(found[0])}, "
                    "so it does not match a command as it is typed."
                )
                hint = f"{remedy}. If that character is meant, put it in brackets: [{found[0]}]"
                problems.append(Problem("error" if denies else "warning", message, hint))
                break
    return problems


def _named(character: str) -> str:
    import unicodedata  # most starts meet no such rule

    return f"U+{ord(character):04X} ({unicodedata.name(character, 'unnamed').lower()})"
