"""Tells whether a process in a sandbox is alive, with neither `ps` nor process ids."""

import shlex
import time

from hermes_sdk.testing.check import require
from hermes_sdk.testing.sandbox import TrialSandbox


class Witness:
    """A process that waits for a question in a file, and answers in another.

    It gives up when its directory is removed, or after two minutes, so it cannot outlast the kit for long.
    """

    def __init__(
        self, box: TrialSandbox, name: str = "witness", *, ignores_term: bool = False, hears_urg: bool = False
    ) -> None:
        self._box = box
        self._name = name
        self._path = shlex.quote(f"{box.dir}/{name}")
        script = (
            ('trap "" TERM; ' if ignores_term else "")
            + ('trap \': >"$1.ask"\' URG; echo $$ >"$1.pid"; ' if hears_urg else "")
            + ': >"$1.up"; i=0; while [ -e "$1.up" ] && [ $i -lt 1200 ]; do '
            'if [ -e "$1.ask" ]; then : >"$1.alive"; exit; fi; sleep 0.1; i=$((i+1)); done'
        )
        self.command = f"sh -c {shlex.quote(script)} sh {self._path}"
        self.wait_until_up = f"until [ -e {self._path}.up ]; do sleep 0.05; done"

    def pid(self) -> int:
        """Of one that `hears_urg`, which takes that signal for the question."""
        return int(self._box.output(f"cat {self._path}.pid"))

    def dismiss(self) -> None:
        self._box.expect(f": >{self._path}.ask")

    def require_alive(self, expected: str) -> None:
        self.dismiss()
        answered = self._box.eventually(lambda: self._box.holds(f"[ -e {self._path}.alive ]"))
        require(answered, expected, f"the process ({self._name}) was gone")

    def ask(self, through: TrialSandbox) -> None:
        started = through.holds(f"[ -e {self._path}.up ] && : >{self._path}.ask")
        require(started, "the command starts its processes", f"one ({self._name}) never ran")

    def answered(self, through: TrialSandbox) -> bool:
        return through.holds(f"[ -e {self._path}.alive ]")


def require_dead(box: TrialSandbox, expected: str, *witnesses: Witness) -> None:
    for witness in witnesses:
        witness.ask(box)
    time.sleep(0.4)
    require(not any(witness.answered(box) for witness in witnesses), expected, "a process was still running")
