"""The SDK's `exec_command` and `write_stdin` tools, as jobs of the session."""

import shlex
from dataclasses import dataclass

from agents.sandbox.errors import ExecTransportError, PtySessionNotFoundError
from agents.sandbox.session import pty_types
from agents.sandbox.session.pty_types import PtyExecUpdate

from hermes_core.adapters.openai_agents.errors import exec_errors
from hermes_core.sessions.async_session import AsyncJobs

_LONGEST_UPDATE = 64 << 20
_NO_INPUT = "stdin is not available for this process"
"""The SDK's tool knows this error by its text."""


@dataclass
class _Process:
    number: int
    job: str
    argv: list[str]
    tty: bool
    offset: int = 0


class Terminals:
    def __init__(self, jobs: AsyncJobs) -> None:
        self._jobs = jobs
        self._running: dict[int, _Process] = {}

    async def start(
        self, argv: list[str], cwd: str, env: dict[str, str], tty: bool, seconds: float, tokens: int | None
    ) -> PtyExecUpdate:
        with exec_errors(argv):
            job = await self._jobs.start(shlex.join(argv), cwd=cwd, env=env, tty=tty)
        number = pty_types.allocate_pty_process_id(set(self._running))
        process = self._running[number] = _Process(number, job.id, argv, tty)
        return await self._update(process, pty_types.clamp_pty_yield_time_ms(int(seconds * 1000)), tokens)

    async def write(self, number: int, text: str, seconds: float, tokens: int | None) -> PtyExecUpdate:
        if not (process := self._running.get(number)):
            raise PtySessionNotFoundError(session_id=number)
        if text and not process.tty:
            raise RuntimeError(_NO_INPUT)
        with exec_errors(process.argv):
            if text and (await self._jobs.poll(process.job)).running:
                await self._jobs.write(process.job, text)
        wait = pty_types.resolve_pty_write_yield_time_ms(
            yield_time_ms=int(seconds * 1000), input_empty=not text
        )
        return await self._update(process, wait, tokens)

    async def end_all(self) -> None:
        while self._running:
            _, process = self._running.popitem()
            with exec_errors(process.argv):
                await self._jobs.kill(process.job)

    async def _update(self, process: _Process, milliseconds: int, tokens: int | None) -> PtyExecUpdate:
        """A program that asks for input has said all that it will, so the wait ends there."""
        with exec_errors(process.argv):
            job = await self._jobs.wait(process.job, milliseconds / 1000, until="input")
            output = await self._jobs.read(process.job, process.offset, _LONGEST_UPDATE)
        process.offset = output.next_offset
        if not job.running:
            self._running.pop(process.number, None)
            if job.exit_code is None and not job.killed:
                message = "The process vanished without an exit code, as when its sandbox is lost."
                raise ExecTransportError(command=process.argv, message=message, retryable=False)
        notes = "".join(f"\n[{notice}]" for notice in (*job.notices, *output.notices))
        text, count = pty_types.truncate_text_by_tokens(output.text + notes, tokens)
        return PtyExecUpdate(process.number if job.running else None, text.encode(), job.exit_code, count)
