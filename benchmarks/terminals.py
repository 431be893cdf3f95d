"""A line to a Python REPL on `local`, until it is answered and the REPL is seen to wait again."""

import subprocess
import sys

from benchmarks.measuring import medians, scratch_machine, show, timer
from hermes_core import open_session


def repl(session, python):
    """A function that has the REPL print hi, and gives what it printed. Policy is on, as by default."""
    job = session.jobs.start(f"{python} -I -q", tty=True, env={"TERM": "dumb"}).id
    session.jobs.wait(job, 60, until="input")

    def say_hi():
        offset = session.jobs.write(job, "print('hi')\n").output_bytes
        waiting = session.jobs.wait(job, 60, until="input").waiting_for_input
        text = session.jobs.read(job, offset).text
        if not (waiting and text.endswith("\r\nhi\r\n>>> ")):
            raise SystemExit(f"the REPL printed {text!r}, and waiting_for_input is {waiting}")
        return "hi\n"

    return say_hi


def main():
    with scratch_machine(), open_session() as session:
        trials = {
            "bash -c": timer(lambda: subprocess.run(["bash", "-c", "echo hi"], capture_output=True), 10),
            "ours": timer(repl(session, sys.executable), 10),
        }
        show("a line to a Python REPL: write, wait and read", medians(trials, rounds=20), "bash -c", 10)
