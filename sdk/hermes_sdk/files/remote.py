"""Runs the short POSIX scripts behind files, jobs and sync, as processes beside the shell."""

import errno
import os
import re
import shlex

from hermes_sdk._waiting import Cancel, current_cancel
from hermes_sdk.environment import ShellEnvironment, runtime_of
from hermes_sdk.errors import Cancelled, FileError, InputError, file_error
from hermes_sdk.results import ExecResult
from hermes_sdk.runtime.base import Chore
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.request import Request
from hermes_sdk.shell.snippets import TOOLS_PATH

TIMEOUT = 900
"""For one step of a transfer. The session's own timeout is meant for commands, and may be a second."""
_LONGEST_ANSWER = 64 << 20

_PRELUDE = f"""{TOOLS_PATH}export LC_ALL=C
unset CDPATH TAR_OPTIONS POSIXLY_CORRECT
fail() {{ printf '%s\\n' "$*" >&2; exit 1; }}
"""
# How a message ends, whether it is ours or a tool's.
_CAUSES = {
    "no such file or directory": errno.ENOENT,
    "is a directory": errno.EISDIR,
    "not a directory": errno.ENOTDIR,
    "permission denied": errno.EACCES,
    "operation not permitted": errno.EPERM,
}

MUST_EXIST = """
[ -e "$path" ] || case $(ls -Ld "$path" 2>&1) in
    *"Permission denied") fail "permission denied" ;;
    *"Not a directory") fail "a part of the path is not a directory" ;;
    *) fail "no such file or directory" ;;
esac
"""
TEMPORARY = '"${HERMES_TEMP_DIR:-${TMPDIR:-/tmp}}" /tmp /var/tmp /dev/shm "$HOME"'
# Sets `scratch` to a new private directory.
MAKE_SCRATCH = f"""
for base in {TEMPORARY} ""; do
    scratch=$base/$scratch_name
    case $base in
        /*) mkdir -m 700 "$scratch" 2>/dev/null && break ;;
        "") fail "no temporary directory is writable" ;;
    esac
done
"""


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
    environment: ShellEnvironment,
    action: str,
    script: str,
    stdin: bytes | None = None,
    user: str | None = None,
    **words: object,
) -> bytes:
    """The script's output. `words` are shell words that it gets as variables. Fails as "Cannot {action}"."""
    return output_of(environment, action, script_request(script, stdin, **words), user)


def script_request(script: str, stdin: bytes | None = None, /, **words: object) -> Request:
    variables = "".join(f"{name}={word}\n" for name, word in words.items())
    return Chore(f"{_PRELUDE}{variables}{script}", TIMEOUT, Capture(_LONGEST_ANSWER), stdin=stdin)


def output_of(environment: ShellEnvironment, action: str, request: Request, user: str | None) -> bytes:
    done = run_process(environment, action, request, user)
    if done.exit_code or (done.truncated and not request.output.listener):
        cause = done.stderr[-1000:].decode("utf-8", "replace").strip() or f"exit code {done.exit_code}"
        raise file_error(
            next((number for ending, number in _CAUSES.items() if cause.lower().endswith(ending)), None),
            f"Cannot {action}: {cause}",
            hint="Check the path, its permissions and the free space in the sandbox.",
        )
    return done.stdout


def run_process(
    environment: ShellEnvironment, action: str, request: Request, user: str | None = None
) -> ExecResult:
    """Our own work, which ends with the cancel of the call that it serves."""
    request.internal, request.cancel = True, Cancel(current_cancel())
    done = runtime_of(environment).exec(request.as_process(user))
    if done.cancelled:
        raise Cancelled(f"The call to {action} was cancelled.")
    if done.timed_out:
        raise FileError(f"Cannot {action}: the sandbox did not finish.", hint="Check that it responds.")
    return done
