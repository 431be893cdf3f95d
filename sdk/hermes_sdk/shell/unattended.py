"""Variables that keep programs from waiting for a person, or holding output back, where there is no terminal.

A shell gets them before anything else. So they are no part of its state, and whatever a caller, a setting or
a command assigns wins. Each value has a spelling that nobody would choose, which tells it from theirs.
"""

import re
from functools import cache
from shlex import quote
from typing import NamedTuple

from hermes_sdk.shell.snippets import one_line


class _Default(NamedTuple):
    value: str | None
    """None unsets it."""
    subject: str = ""
    pattern: str = ""
    """If given, the default applies only where the shell word `subject` matches it."""


_DEFAULTS = {
    # Programs split this at spaces or give it to sh, so it has no quotes.
    "EDITOR": _Default("echo No editor opened, since there is no terminal. Left as it is:"),
    "VISUAL": _Default(None),  # it would win over a command's own EDITOR
    # git prefers its own settings to EDITOR, and only these two to its settings.
    "GIT_EDITOR": _Default("""/bin/sh -c 'eval "$HERMES_EDITOR"' message"""),
    "GIT_SEQUENCE_EDITOR": _Default("""/bin/sh -c 'eval "$HERMES_EDITOR"' sequence"""),
    "PAGER": _Default("cat -u"),
    "GIT_TERMINAL_PROMPT": _Default("Off"),
    "GCM_INTERACTIVE": _Default("Never"),
    # Any other GIT_ASKPASS is likely to be a script that has the password.
    "GIT_ASKPASS": _Default(
        None, "${GIT_ASKPASS-}", "*/dist/askpass.sh|*ssh-askpass*|*sshaskpass|*gui--askpass|*intellij*"
    ),
    # With a display and no terminal, ssh opens a dialog. A script comes with SSH_ASKPASS_REQUIRE=force.
    "SSH_ASKPASS": _Default(
        "/usr/bin/false",
        "${SSH_ASKPASS_REQUIRE-}:${DISPLAY-}${WAYLAND_DISPLAY-}${SSH_ASKPASS-}",
        ":?*|prefer:?*",
    ),
}
NAMES = frozenset(_DEFAULTS)

# Text, so that `re` compiles it only for the few backends that ask.
_DEPENDS_ON_THEM = (
    r"\bgit (?:-\S+ (?:\S+ )?){,8}(?:commit|rebase|revert|merge|cherry-pick|tag|clone|fetch|pull|push)\b"
    r"|\bpython[\d.]* (?:-m |\S+\.py\b)"
)


@cache
def without_terminal() -> str:
    """Code for a new shell. It does nothing in the child of a shell that has run it."""
    lines = [
        f'export HERMES_EDITOR={quote(one_line("editor.sh"))} PYTHONUNBUFFERED="${{PYTHONUNBUFFERED-1}}"'
    ]
    for name, (value, subject, pattern) in _DEFAULTS.items():
        assign = f"unset {name}" if value is None else f"export {name}={quote(value)}"
        line = f'[ -z "${{{name}-}}" ] || export HERMES_ASIDE_{name}="${name}"; {assign}'
        lines.append(f"case {subject} in {pattern}) {line} ;; esac" if pattern else line)
    return 'if [ -z "${HERMES_EDITOR-}" ]; then\n' + "\n".join(lines) + "\nfi\n"


@cache
def with_terminal() -> str:
    """One line that brings back the user's editor, pager and prompts, unless others were assigned since."""
    parts = []
    for name, default in _DEFAULTS.items():
        aside = f"HERMES_ASIDE_{name}"
        restore = f'case ${{{aside}-}} in ?*) \\command export {name}="${aside}" ;; esac'
        ours = quote(default.value or "")
        parts.append(f"case ${{{name}-}} in {ours}) \\command unset -v {name}; {restore} ;; esac; ")
    asides = " ".join(f"HERMES_ASIDE_{name}" for name in _DEFAULTS)
    return f"{''.join(parts)}\\command unset -v HERMES_EDITOR {asides}; "


def depends_on_defaults(command: str) -> bool:
    """Whether a plain command is known to wait, or to hold output back, without them."""
    return bool(re.search(_DEPENDS_ON_THEM, command))
