"""Runs the short POSIX scripts behind files, jobs and sync."""

import os
import re
import shlex
from typing import TYPE_CHECKING

from hermes_sdk.errors import FileError, InputError
from hermes_sdk.shell.snippets import sh_command

if TYPE_CHECKING:
    from hermes_sdk.shell.base import ShellEnvironment

TIMEOUT = 900
"""For one step of a transfer. The session's own timeout is meant for commands, and may be a second."""

# The markers part an answer from whatever a backend prints around it.
_BEGIN, _END = b"<hermes>\n", b"\n</hermes>"
_PRELUDE = """exec 2>&1
export LC_ALL=C
unset CDPATH TAR_OPTIONS POSIXLY_CORRECT
fail() { printf '%s\\n' "$*"; exit 1; }
"""

# Sets `scratch` to a new private directory.
MAKE_SCRATCH = """
for base in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "$HOME" ""; do
    scratch=$base/$scratch_name
    case $base in
        /*) mkdir -m 700 "$scratch" 2>/dev/null && break ;;
        "") fail "no temporary directory is writable" ;;
    esac
done
"""


class Incomplete(FileError):
    """The script succeeded, but the backend cut its output."""


def unique_name(purpose: str) -> str:
    return f".hermes-{purpose}-{os.urandom(8).hex()}"


def path_word(path: str | os.PathLike[str]) -> str:
    """A shell word for a sandbox path: always ASCII, never an option, and with `~` left to expand."""
    text = os.fspath(path)
    if not text or "\0" in text:
        raise InputError(f"{text!r} is not a path.", hint="A path is not empty and has no NUL character.")
    if text == "~" or text.startswith("~/"):
        return '"$HOME"' + _ascii_word(text[1:])
    return _ascii_word(text if text.startswith("/") else f"./{text}")


def _ascii_word(text: str) -> str:
    def spell(part: str) -> str:
        if part.isascii() and part.isprintable():
            return shlex.quote(part)
        if part == "\n":  # a substitution would drop it
            return "'\n'"
        return "\"$(printf '" + "".join(f"\\{byte:03o}" for byte in os.fsencode(part)) + "')\""

    return "".join(spell(part) for part in re.split(r"(\n|[^ -~\n]+)", text) if part)


def run_script(
    environment: "ShellEnvironment", action: str, script: str, stdin: bytes | None = None, **words: object
) -> bytes:
    """The script's output. `words` are shell words that it gets as variables. Fails as "Cannot {action}"."""
    variables = "".join(f"{name}={word}\n" for name, word in words.items())
    framed = f"{_PRELUDE}{variables}echo '<hermes>'\n(\n{script}\n) || exit\nprintf '\\n</hermes>\\n'"
    received = bytearray()
    result = environment.execute(
        sh_command(framed),
        TIMEOUT,
        stdin_data=stdin,
        on_output=received.extend,
        max_output=4096,
        internal=True,
    )
    _, began, rest = bytes(received).replace(b"\r\n", b"\n").partition(_BEGIN)
    answer, ended, _ = rest.rpartition(_END)
    if result["timed_out"] or result["cancelled"]:
        raise FileError(f"Cannot {action}: the sandbox did not finish.", hint="Check that it responds.")
    if result["exit_code"] != 0:
        cause = (rest if began else received)[-1000:].decode(errors="replace").strip()
        raise FileError(
            f"Cannot {action}: {cause or 'exit code ' + str(result['exit_code'])}",
            hint="Check the path, its permissions and the free space in the sandbox.",
        )
    if not ended:
        raise Incomplete(f"Cannot {action}: the backend cut the output.", hint="Raise its output limit.")
    return answer
