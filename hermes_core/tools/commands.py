"""The tools for a command in the foreground, and for a server's port."""

from dataclasses import dataclass, replace

from hermes_core.tools.base import Base
from hermes_core.tools.text import MOST_TO_CLEAN, shortened
from hermes_core.wire import well_formed
from hermes_sdk import Result
from hermes_sdk.shell.capture import OMISSION


@dataclass
class ExposedPort:
    port: int
    host_port: int
    url: str
    notices: list[str]


class CommandTools(Base):
    def terminal(
        self, command: str, timeout: float | None = None, cwd: str | None = None, stdin: str | None = None
    ) -> Result:
        """Run a shell command and wait for it. The directory and variables carry over to the next call.

        The command has no terminal: a prompt reads `stdin` or else end of file, and no editor or pager opens.
        To answer prompts as they come, or to use a REPL or a debugger, call job_start with tty and then
        job_input. Use job_start for servers and other long work too. Long output keeps its start and its end.

        Args:
            command: A bash command or script.
            timeout: Seconds until the command is stopped. Raise it for a long build.
            cwd: The directory for this command alone. Use `cd` to change it for later calls.
            stdin: All of the command's input, such as "y\\n".
        """
        limit = kept = self.max_output
        if not self._raw_output:  # redrawn lines must not use up the room
            kept = max(limit, min(MOST_TO_CLEAN, self.session.scope.get("terminal.max_output_bytes")))
        result = self.session.run(command, timeout, cwd, stdin, approve=self._approve, max_output=kept)
        if not self._raw_output:
            parts = OMISSION.split(result.output) if result.truncated else [result.output]
            parts[::2] = map(self._readable, parts[::2])
            output = shortened(parts, limit)
            result = replace(result, output=output, truncated=result.truncated or output != parts[0])
        result.notices.extend(self._correction())
        return Result(**well_formed(result.as_dict()))

    def expose_port(self, port: int) -> ExposedPort:
        """Let the user reach a server that runs in the sandbox, such as a web app, from their own machine.

        Give them the returned url. It works on their machine alone, until the session ends. Your own commands
        need no such step: they reach the server at localhost and its own port.

        Args:
            port: The TCP port on which the server listens in the sandbox.
        """
        exposed = self.session.expose(port)
        return ExposedPort(exposed.port, exposed.host_port, exposed.url, self.notices())
