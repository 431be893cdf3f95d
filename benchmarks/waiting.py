"""How often `waiting_for_input` is right about real programs: python -m benchmarks.waiting [--without-perl]

Each case is a program, the lines that are typed into it, and whether it then wants input. The cases are
model-labelled. A program that is not installed is left out. On Debian, these packages bring them all:
vim nano less man-db gdb sqlite3 bc ed nodejs zsh whiptail procps git openssh-client busybox
"""

import argparse
import os
import shutil
import sys
import time
from typing import NamedTuple

from benchmarks.measuring import scratch_machine
from hermes_core import open_session

PATIENCE = 20
WATCHED = 2
"""A busy program must not count as waiting at any moment of this many seconds."""
PYTHON = f"{sys.executable} -I"


class Case(NamedTuple):
    name: str
    needs: str
    command: str
    shows: str
    """A pattern for its output, which proves that it has reached the state that is meant."""
    typed: tuple[str, ...] = ()


WAITING = [
    Case("Python's REPL", "", f"{PYTHON} -q", "42\n.*>>> ", ("6 * 7",)),
    Case("Python's input()", "", f"{PYTHON} -c 'input(\"Name: \")'", "Name: "),
    Case("getpass", "", f"{PYTHON} -c 'import getpass; getpass.getpass()'", "Password: "),
    Case("pdb", "", f"{PYTHON} -m pdb app.py", r"41\n\(Pdb\) ", ("n", "p x")),
    Case("Node's REPL", "node", "node", "42\n.*> ", ("6 * 7",)),
    Case("Node's readline", "node", "node ask.js", "Sure"),
    Case("Perl's debugger", "perldoc", "perl -d -e 'print 1'", "DB<1>"),
    Case("gdb at a system call", "gdb", "gdb -q -nx /bin/true", r"Catchpoint 1 \(", ("catch syscall", "run")),
    Case("sqlite3", "sqlite3", "sqlite3", "42\n.*sqlite> ", ("select 6 * 7;",)),
    Case("bc", "bc", "bc -q", "^42", ("6 * 7",)),
    Case("bash", "bash", "bash --norc", "^42", ("echo $((6 * 7))",)),
    Case("dash", "dash", "dash", "^42", ("echo $((6 * 7))",)),
    Case("zsh", "zsh", "zsh -f", "^42", ("echo $((6 * 7))",)),
    Case("bash's read -t", "bash", "bash -c 'read -t 100 -p Go?'", "Go"),
    Case("vim", "vim", "vim -u DEFAULTS -n app.py", "x = 41"),
    Case("busybox vi", "busybox", "busybox vi app.py", "x = 41"),
    Case("nano", "nano", "nano app.py", "Write Out"),
    Case("ed", "ed", "ed -p '*' app.py", "^x = 41", ("1p",)),
    Case("less", "less", "seq 500 | less", "^23"),
    Case("more", "more", "more long.txt", "More"),
    Case("top", "top", "top", "PID"),
    Case("whiptail", "whiptail", "whiptail --yesno Sure 8 30", "Sure"),
    Case("git add -p", "git", "git add -p", "Stage this hunk"),
    Case("git log in its pager", "less", "git log -p", "Author"),
    Case("ssh-keygen's passphrase", "ssh-keygen", "ssh-keygen -t ed25519 -f key", "passphrase"),
    Case("cp -i", "cp", "cp -i app.py long.txt", "overwrite"),
    Case("cat", "cat", "cat", "a\na", ("a",)),
]
_THEN = "echo begun; "
BUSY = [
    Case("sleep", "sleep", f"{_THEN}sleep 100", "begun"),
    Case("a prompt, and then sleep", "sleep", "printf 'Continue? '; sleep 100", "Continue"),
    Case("sha256sum", "sha256sum", f"{_THEN}nice sha256sum /dev/zero", "begun"),
    Case("tail -f", "tail", "tail -f app.py", "x = 41"),
    Case("Python's HTTP server", "", f"{PYTHON} -m http.server -b 127.0.0.1 0", "Serving"),
    Case("Node's HTTP server", "node", "node serve.js", "listening"),
    Case("Python's REPL, asleep", "", f"{PYTHON} -q", "^42", ("import time; print(6 * 7); time.sleep(100)",)),
    Case("pdb, after continue", "", f"{PYTHON} -m pdb app.py", "^42", ("c",)),
    Case("bash, running sleep", "bash", "bash --norc", "^42", ("echo $((6 * 7)); sleep 100",)),
    Case("gdb, running sleep", "gdb", "gdb -q -nx --args sleep 100", "Starting program", ("run",)),
    Case("vim, running sleep", "vim", "vim -u DEFAULTS -n", "^42", (":!echo; echo $((6 * 7)); sleep 100",)),
    Case("sqlite3, running sleep", "sqlite3", "sqlite3", "^42", (".shell expr 40 + 2; sleep 100",)),
    Case("cat, behind a pipe", "cat", f"{_THEN}sleep 100 | cat", "begun"),
    Case("less, behind a pipe", "less", f"{_THEN}sleep 100 | less", "begun"),
    Case(
        "Node's REPL, in an await", "node", "node", "^42", ("console.log(6 * 7); await new Promise(() => 0)",)
    ),
    Case("sleep behind script", "script", f"script -qc '{_THEN}sleep 100' /dev/null", "begun"),
]
FILES = {
    "app.py": "x = 41\nprint(x + 1)\nimport time; time.sleep(100)\n",
    "long.txt": "".join(f"{number}\n" for number in range(500)),
    "ask.js": "require('readline').createInterface(process.stdin, process.stdout).question('Sure? ', Date)",
    "serve.js": "require('http').createServer().listen(0, '127.0.0.1', () => console.log('listening'))",
}
_REPOSITORY = (
    "git init -q && git add . && git -c user.name=a -c user.email=a@example.test commit -qm a; echo >>app.py"
)


def seconds_until_waiting(jobs, case, patience):
    """None if it never counted as waiting."""
    job = jobs.start(case.command, tty=True).id
    try:
        for line in case.typed:
            jobs.wait(job, PATIENCE, until="input")
            jobs.write(job, f"{line}\n")
        if jobs.wait(job, PATIENCE, pattern=case.shows).matched is None:
            raise SystemExit(f"{case.name} never showed {case.shows!r}:\n{jobs.screen(job)}")
        began = time.perf_counter()
        info = jobs.wait(job, patience, until="input")
        if not info.running:
            raise SystemExit(f"{case.name} ended:\n{jobs.screen(job)}")
        return time.perf_counter() - began if info.waiting_for_input else None
    finally:
        jobs.kill(job)


def measure(session):
    right = tried = 0
    for cases, waits in ((WAITING, True), (BUSY, False)):
        for case in cases:
            if case.needs and not shutil.which(case.needs):
                print(f"    left out  {case.name}: {case.needs} is not installed")
                continue
            seconds = seconds_until_waiting(session.jobs, case, PATIENCE if waits else WATCHED)
            correct = (seconds is not None) == waits
            seen = "not waiting" if seconds is None else f"waiting after {seconds * 1000:.0f} ms"
            print(f"    {'right' if correct else 'WRONG':8}  {case.name}: {seen}", flush=True)
            right, tried = right + correct, tried + 1
    met = "met" if tried >= 20 and right >= 0.9 * tried else "MISSED"
    print(f"waiting_for_input is right in {right} of {tried} cases  [target 90% of 20 or more: {met}]")


def main(without_perl=False):
    with scratch_machine() as machine:
        for name, text in FILES.items():
            (machine.work / name).write_text(text)
        if without_perl:
            (machine.site / "perl").symlink_to(shutil.which("false"))
            os.environ["PATH"] = f"{machine.site}:{os.environ['PATH']}"
            WAITING[:] = [case for case in WAITING if not case.command.startswith("perl")]
        with open_session(cwd=machine.work) as session:
            session.run(_REPOSITORY)
            measure(session)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--without-perl", action="store_true", help="measure the guess that is made then")
    main(parser.parse_args().without_perl)
