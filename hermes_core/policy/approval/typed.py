"""Follows the keys typed into a job, to tell which lines they enter and whether a shell gets them."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, replace

from hermes_core.policy.approval.command import MAX_CHARACTERS, TooComplex
from hermes_core.policy.approval.script import commands_in

_SHELLS = re.compile(
    r"(r?ba|a|da|z|m?k|pdk|t?c|fi|ya|po|hu|xon|elvi|pw)?sh([-\d.]+|\.\w+)?|nu|busybox|eval|source|\."
    # These pass the keys on, perhaps to a shell.
    r"|ssh|sshpass|mosh-client|telnet|su|sudo|doas|runuser|script|tmux:?|screen|nsenter|chroot"
    r"|docker|podman|nerdctl|kubectl|oc|lxc|apptainer|singularity|hermes"
)
_KEY = re.compile(r"[^\0-\x1f\x7f]+|\x1b\[20[01]~|\x16.?|\r\n|.", re.DOTALL)
_ENTER = ("\r", "\n", "\r\n", "\x0f")  # Ctrl-O also runs the line
_PROMPT_END = re.compile(r"(?:[$#%>❯»]|':) ")  # noqa: RUF001
_ASKS_FOR_A_SECRET = re.compile(r"(pass(word|phrase|code)|secret|token|\bkey\b|\bpin\b).*[:?›]\s*\Z", re.I)  # noqa: RUF001
_LONGEST_CONTINUATION = 20


@dataclass(frozen=True)
class Draft:
    """The line that has been typed, and not yet entered."""

    text: str = ""
    edited: bool = False
    """Only the screen shows what it now is, as after Tab or an arrow key."""
    secret: bool = False
    taken: int = 0
    """How much of it another program may have used up, as less does without any Enter."""

    def after(self, keys: str, tty: bool, careful: bool) -> tuple["Draft", list[str], str]:
        """The next draft, the lines entered, and the keys left over.

        If `careful`, it stops before the Enter of an edited line, unless that is the first key.
        """
        if not tty:
            *lines, rest = (self.text + keys.replace("\0", "")).split("\n")
            return Draft(rest[: MAX_CHARACTERS + 1], secret=self.secret and not lines), lines, ""
        text, edited, secret, taken, lines = self.text, self.edited, self.secret, self.taken, []
        for found in _KEY.finditer(keys):
            key = found[0]
            enters = key in _ENTER or (key == "\4" and bool(text))
            if careful and enters and edited and found.start():
                return Draft(text, edited, secret, taken), lines, keys[found.start() :]
            if enters:
                lines.append(text)
            if key in _ENTER or key == "\3":
                text, edited, secret, taken = "", False, False, 0
            elif key in "\b\x7f":
                text = text[:-1]
            elif key == "\x15":
                text = ""
            elif key[0] >= " ":
                text = (text + key)[: MAX_CHARACTERS + 1]
            elif key == "\t":
                text, edited = text + key, True
            elif not key.startswith("\x1b[") and key not in "\4\x0c\x1a\x1c":
                edited = True
        return Draft(text, edited, secret, taken), lines, ""

    def awaits_the_screen(self, keys: str) -> bool:
        return self.edited and keys[:1] in (*_ENTER, "\4")

    def taken_by_another(self) -> "Draft":
        return replace(self, edited=False, taken=len(self.text))


def has_shell(programs: Collection[str]) -> bool:
    return any(map(_SHELLS.fullmatch, programs))


def starts_a_shell(command: str) -> bool:
    try:
        return has_shell([each.program for each in commands_in(command) if each.words])
    except TooComplex:
        return True


def asks_for_a_secret(prompt: str) -> bool:
    return bool(_ASKS_FOR_A_SECRET.search(prompt))


def without_prompt(line: str) -> list[str]:
    """What the command on a line of the screen may be, the likeliest first."""
    ends = [*_PROMPT_END.finditer(line + " ")] or [*re.finditer(r"^| +", line)]
    return [line[end.end() :] for end in ends[:8]]


def continued(earlier: Collection[str], lines: Collection[str]) -> tuple[str, ...]:
    """The last lines, as far as the next may be a part of the same command."""
    kept = list(earlier)
    for line in lines:
        kept = [*kept[1 - _LONGEST_CONTINUATION :], line]
        if not (_is_unfinished("\n".join(kept)) or line.endswith("\\")):
            kept = []
    return tuple(kept)


def _is_unfinished(text: str) -> bool:
    try:
        if "'" in text or '"' in text:
            shlex.split(text[-10_000:], comments=True)
    except ValueError:  # an open quote
        return True
    return text.rstrip().endswith(("|", "&&"))
