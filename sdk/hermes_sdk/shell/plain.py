"""Recognises commands that cannot change any shell, which a bare plugin may get as they were written."""

import re

_LIMIT = 2000
# Possessive groups are atomic too: before Python 3.11.5, `(?:...)*+` keeps half a failed turn.
_ARGUMENT = r"""(?>[\w@%+=:,./~^*?\[\]-]|\$[\w?$]|'[^']*+'|"(?>[^"\\$`]|\$[\w?$])*+"|[<>]&?| )*+"""
_SIMPLE_COMMAND = re.compile(rf" *+([\w./+-]++)(?> {_ARGUMENT})?+(?:&&|\|\|?|[;\n]|\Z)")
_SHELL_WORDS = """
    . alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare dirs
    disown do done elif else enable esac eval exec exit export fc fg fi for function getopts hash history if
    let local logout mapfile popd pushd read readarray readonly return select set shift shopt source suspend
    then time trap typeset ulimit umask unalias unset until wait while
"""
STATEFUL_WORDS = frozenset(_SHELL_WORDS.split())


def plain_programs(command: str) -> list[str] | None:
    """The programs of a list or pipeline of ordinary commands, and None for anything else.

    The caller must still rule out that one of them is a function or an alias.
    """
    if len(command) > _LIMIT:
        return None
    programs, position = [], 0
    while position < len(command):
        match = _SIMPLE_COMMAND.match(command, position)
        if not match or match[1] in STATEFUL_WORDS or (match[1] == "printf" and "-v" in match[0]):
            return None
        programs.append(match[1])
        position = match.end()
    return programs
