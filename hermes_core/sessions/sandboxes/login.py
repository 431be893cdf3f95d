"""The PATH that the user's login files set, which a shell of ours does not read."""

import re
from contextlib import suppress
from typing import Any

from hermes_sdk import BackendError, InputError, Result
from hermes_sdk._waiting import Cancel, current_cancel, raise_if_cancelled
from hermes_sdk.runtime.base import Runtime
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.quoting import to_text
from hermes_sdk.shell.request import Request
from hermes_sdk.shell.snippets import script, sh_command

SETTING = "terminal.auto_source_bashrc"
_SECONDS = 10
# As in `bash: line 1: node: command not found` and `env: 'node': No such file or directory`, in any language.
_NOT_FOUND = re.compile(r""": \W?(\w[\w.+-]{,63})\W?: [^:\n]+$""", re.MULTILINE)


class LoginPath:
    def __init__(self, runtime: Runtime[Any]) -> None:
        self._runtime = runtime
        self._before: str | None = None

    def take(self, *, beside: bool) -> None:
        """`beside` asks a process, since the shell may be busy."""
        # The script's own PATH is longer than the shell's, so the shell hands its own over.
        command = f'( \\command export hermes_path="$PATH"; {sh_command(script("login_path.sh"))} )'
        said = self._ask(command, beside)
        raise_if_cancelled()
        found = dict(re.findall(r"^hermes-(before|login) (.+)$", said, re.MULTILINE))
        if len(found) < 2:
            self._runtime.notice(
                f"{SETTING} is set, but the login files ended their shell or took over {_SECONDS} seconds. "
                "PATH is unchanged."
            )
            return
        self._before = found["before"]
        self._runtime.inject({"PATH": merged(found["before"], found["login"])})

    def give_up(self) -> None:
        if self._before:
            self._runtime.inject({"PATH": self._before})

    def hint(self, output: str, *, beside: bool) -> str | None:
        """For a command that was not found. The login files are only searched, and none of them runs."""
        if names := _NOT_FOUND.findall(output[-2000:])[-3:]:
            with suppress(BackendError, InputError):  # the command's own result stands
                said = self._ask(sh_command(script("login_tool.sh"), *names), beside)
                if found := re.search(r"^hermes-tool (.+)/(.+)$", said, re.MULTILINE):
                    return (
                        f"{found[2]} is in {found[1]}, which the login files seem to put on PATH. "
                        f"This shell does not read them. To use their PATH: hermes config set {SETTING} true"
                    )
        return None

    def _ask(self, command: str, beside: bool) -> str:
        request = Request(command, _SECONDS, Capture(200_000), cancel=Cancel(current_cancel()), internal=True)
        done = self._runtime.exec(request.as_process()) if beside else self._runtime.run(request)
        if done.timed_out:
            return ""
        return done.output if isinstance(done, Result) else to_text(done.stdout)


def merged(before: str, login: str) -> str:
    """A login file may assign PATH anew. What it drops, such as a virtualenv, keeps its side of /usr/bin."""
    old, new = before.split(":"), login.split(":")
    system = next((index for index, entry in enumerate(old) if entry in ("/usr/bin", "/bin")), 0)
    ahead = [entry for entry in old[:system] if entry not in new]
    return ":".join(filter(None, dict.fromkeys([*ahead, *new, *old])))
