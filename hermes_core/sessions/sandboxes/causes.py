"""Notices for results that do not show their cause: a memory limit, or the lack of a terminal."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hermes_core.sessions.planning.plan import Plan
from hermes_sdk import BackendError, ExecResult, InputError, Result
from hermes_sdk._waiting import Cancel, current_cancel
from hermes_sdk.runtime.base import Runtime
from hermes_sdk.shell.capture import Capture
from hermes_sdk.shell.quoting import to_text
from hermes_sdk.shell.request import STOP_SECONDS, Request
from hermes_sdk.shell.snippets import script, sh_command

if TYPE_CHECKING:
    from hermes_sdk.jobs import JobInfo

_SETTING = "terminal.container_memory"
SIGKILL = 137
_NO_LIMIT = 1 << 60

_GET_A_TERMINAL = "start it as a job with a terminal (tty), and send that job input"
WANTED_INPUT = (
    "The program seems to have wanted input, and got end of file. "
    f"Pass its input as stdin, or {_GET_A_TERMINAL}."
)
WANTED_A_TERMINAL = (
    f"The program seems to need a terminal, and commands have none. To use it, {_GET_A_TERMINAL}."
)
HELD_BACK = (
    "Filters, and programs in some languages, hold their output back when there is no terminal. "
    "To see it as it comes, run the program without a filter, as a job with a terminal (tty)."
)

# These are text, so that `re` compiles each when it is first needed, and not when `hermes run` starts.
_KILLED = r"\bKilled\b|SIGKILL|signal:? (?:9\b|killed)"
_NO_TERMINAL = (
    r"(?i)not (?:a|an interactive|(?:from|to|connected to) a) (?:tty|terminal)|terminal is required"
    r"|no tty present|terminal prompts disabled|/dev/tty|inappropriate ioctl|error opening terminal"
    r"|failed tty get|TERM environment variable not set|raw mode is not supported"
)
_NO_INPUT = r"EOF when reading a line|\bBdbQuit\b|(?i:\[y/n\]|\(y/n\)|\(yes/no\S*\))[?: ]*(?:Abort\S*\s*)?\Z"
_PROMPT = (
    r"(?:>>>|\(i?[Pp]db\+*\)|\(gdb\)|In \[\d+\]:|(?i:\[y/n\]|\(y/n\)|password)[?:]?|\S\?) \s*(?:quit\s*)?\Z"
)
_INTERPRETERS = ("python", "node", "irb", "bash", "sh", "zsh", "sqlite3", "psql", "mysql", "redis-cli", "bc")
_BARE_INTERPRETER = (
    r"(?:python[\d.]*|node|irb|bash|z?sh|psql|mysql|redis-cli|bc)(?: -[ilq])*|sqlite3(?: [\w./-]+)?"
)
_BUFFERS = r"\| *(?:[ef]?grep|sed|awk|cut|tr|head|tail|sort|uniq|jq)\b|\b(?:perl|ruby|rails)\b"


class Causes:
    def __init__(self, runtime: Runtime[Any]) -> None:
        self._runtime = runtime
        self._kills = 0
        self._of_jobs: dict[str, str | None] = {}

    def of(self, result: Result | ExecResult, command: str, plan: Plan, *, has_input: bool) -> list[str]:
        if result.cancelled:
            return []
        if isinstance(result, Result):
            said = result.output[-2000:]
            if result.timed_out:  # a full-screen program complains first, and then draws
                said = result.output[:500] + said
        else:
            said = to_text(result.stdout[-1000:] + result.stderr[-1000:])
        beside = isinstance(result, ExecResult)
        killed = result.exit_code == SIGKILL or (
            (result.exit_code or "Killed" in said) and re.search(_KILLED, said)
        )
        if killed and not plan.on_host and (notice := self._memory(result.exit_code, plan, beside)):
            return [notice]
        return _about_a_terminal(result, said, command.strip(), has_input)

    def of_job(self, job: "JobInfo", plan: Plan) -> list[str]:
        """For a job that something else has killed. The sandbox is asked only once."""
        if plan.on_host:
            return []
        if job.id not in self._of_jobs:
            self._of_jobs.setdefault(job.id, self._memory(SIGKILL, plan, beside=True))
        return [notice] if (notice := self._of_jobs[job.id]) else []

    def _memory(self, exit_code: int, plan: Plan, beside: bool) -> str | None:
        request = Request(
            sh_command(script("memory.sh")),
            STOP_SECONDS,
            Capture(1000),
            cancel=Cancel(current_cancel()),
            internal=True,
        )
        said = ""
        with suppress(BackendError, InputError):  # the command's own result stands
            if beside:  # the shell may be busy
                said = to_text(self._runtime.exec(request.as_process()).stdout)
            else:
                said = self._runtime.run(request).output
        setting, has_limits = plan.scope.leaf(_SETTING), plan.backend.traits.is_container
        remedy = "Use less memory" + f", or ask the user to raise {_SETTING}" * (
            has_limits and not setting.pinned
        )
        found = re.search(r"^hermes-memory (\d{1,20}) (\d{1,20}|max)$", said, re.MULTILINE)
        if found and found[2] != "max" and int(found[2]) < _NO_LIMIT:
            before, self._kills = self._kills, int(found[1])
            if self._kills > before:
                limit = int(found[2]) >> 20
                return f"A process was killed at the sandbox's memory limit of {limit} MiB. {remedy}."
        elif exit_code == SIGKILL and has_limits and setting.value and setting.origin.layer != "default":
            return (
                "Exit code 137 means that the process was killed, perhaps for lack of memory: "
                f"{_SETTING} is {setting.value} MiB. The sandbox does not tell."
            )
        return None


def _about_a_terminal(result: Result | ExecResult, said: str, command: str, has_input: bool) -> list[str]:
    """Most commands succeed, and for them no pattern is tried."""
    if result.exit_code and re.search(_NO_TERMINAL, said):
        return [WANTED_A_TERMINAL]
    if result.timed_out:
        return [HELD_BACK] if not said and re.search(_BUFFERS, command[:2000]) else []
    wanted_input = not has_input and (
        (result.exit_code and re.search(_NO_INPUT, said))
        or (said.endswith((" ", " \n", "quit\n")) and re.search(_PROMPT, said[-100:]))
        or (
            command.startswith(_INTERPRETERS)
            and not result.exit_code
            and re.fullmatch(_BARE_INTERPRETER, command)
        )
    )
    return [WANTED_INPUT] if wanted_input else []
