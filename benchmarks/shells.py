"""Our local shell beside `bash -c`, a bare bash, and the peers."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.measuring import medians, scratch_machine, show
from tests.support.machine import REPO
from tests.support.venvs import Venv

PEERS = {"hermes-agent": "hermes-agent==0.19.0", "SWE-ReX": "swe-rex==1.4.0"}
OFFLINE = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]


def peer_python(name):
    path = REPO / ".cache" / "peers" / PEERS[name].replace("==", "-")
    if not (path / "ready").exists():
        Venv(path).install("--compile-bytecode", PEERS[name])
        (path / "ready").touch()
    return [*OFFLINE, path / "bin" / "python"]


@contextmanager
def contestant(name, python, machine):
    argv = [*python, Path(__file__).with_name("contestant.py"), name]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=machine.work, text=True
    ) as process:

        def ask(*trial):
            if trial:
                print(json.dumps(trial), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline() or sys.exit(f"{name} failed the trial {trial}"))

        ask()
        yield ask


def main(peers=True):
    pythons = {name: [sys.executable] for name in ("bash -c", "floor", "ours")}
    pythons |= {name: peer_python(name) for name in PEERS if peers}
    with scratch_machine() as machine, ExitStack() as stack:
        field = {
            name: stack.enter_context(contestant(name, python, machine)) for name, python in pythons.items()
        }

        def race(*trial, rounds, among=field):
            return medians({name: partial(field[name], *trial) for name in among}, rounds)

        warm = {"echo hi": 0.3, "seq 1000": 0.8, "/bin/true": 0.8, "cd . && x=1 && echo hi": None}
        for command, target in warm.items():
            show(f"warm `{command}`", race("warm", command, 10, rounds=15), "bash -c", target)
        show("new session and first command", race("start", rounds=25), "bash -c", 8)
        (before,) = field["ours"]("peak_megabytes")
        flood = race("flood", 200_000_000, rounds=9, among=["bash -c", "ours"])
        show("200 MB of output", {"plain pipe": flood["bash -c"], "ours": flood["ours"]}, "plain pipe", 1.1)
        print(f"    memory grew by {field['ours']('peak_megabytes')[0] - before:.1f} MB  [target: under 20]")
        crowd = race("crowd", 100, 30, rounds=1, among=field.keys() & PEERS)
        crowd = race("crowd", 100, 30, rounds=3, among=["bash -c", "floor", "ours"]) | crowd
        show("100 sessions at once, commands per second", crowd, "bash -c", 2.5, rate=True)
