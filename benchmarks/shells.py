"""Our local shell beside `bash -c`, a bare bash, and the peers."""

import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measuring import medians, scratch_machine, show
from benchmarks.mix import make_project
from tests.support.machine import REPO
from tests.support.venvs import Venv

PEERS = {"hermes-agent": "hermes-agent==0.19.0", "SWE-ReX": "swe-rex==1.4.0"}
MIX_ROUNDS = 21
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


@contextmanager
def contestants(peers):
    pythons = {name: [sys.executable] for name in ("bash -c", "floor", "ours")}
    pythons |= {name: peer_python(name) for name in PEERS if peers}
    with scratch_machine() as machine, ExitStack() as stack:
        # A version manager's shim for python3 would take longer than all the other commands together.
        os.environ["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        yield (
            machine,
            {
                name: stack.enter_context(contestant(name, python, machine))
                for name, python in pythons.items()
            },
        )


def mix(peers=True):
    """The contestants take turns on each command. The peers sit out most rounds, since they are slow."""
    with contestants(peers) as (machine, field):
        commands = make_project(machine.root / "project")
        samples = {command: {name: [] for name in field} for command in commands}
        wrong = set()
        for number in range(MIX_ROUNDS):
            names = [name for name in field if name not in PEERS or number % 7 == 0]
            for command in commands:
                said = {}
                for name in random.Random(f"{number}{command}").sample(names, len(names)):
                    seconds, output = field[name]("once", command)
                    samples[command][name].append(seconds)
                    said[name] = output.split()
                # `pwd` differs by right: only `bash -c` forgets its directory.
                wrong |= {
                    (name, command) for name in names if said[name] != said["bash -c"] and command != "pwd"
                }
    times = {command: {name: median(each[name]) for name in field} for command, each in samples.items()}
    for name, command in sorted(wrong):
        print(f"{name} printed something else for {command!r}")
    if any(name == "ours" for name, _ in wrong):
        sys.exit("A wrong result has no speed.")
    search = next(command for command in commands if "grep -rn" in command)
    show("`cd DIR && grep ... | head`", times[search], "bash -c", 0.8)
    totals = {name: sum(each[name] for each in times.values()) for name in field}
    show(f"the mix of {len(commands)} commands, in all", totals, "bash -c", 0.8)
    ratios = sorted((each["ours"] / each["bash -c"], command) for command, each in times.items())
    print(
        f"    ours, command by command: median {median(ratio for ratio, _ in ratios):.2f}x, and the slowest:"
    )
    for ratio, command in ratios[:-6:-1]:
        short = command.replace(str(machine.root / "project"), "DIR")[:70]
        print(f"    {ratio:.2f}x  [target 1.1x: {'met' if ratio <= 1.1 else 'MISSED'}]  {short!r}")


def main(peers=True):
    with contestants(peers) as (_, field):

        def race(*trial, rounds, among=field):
            return medians({name: partial(field[name], *trial) for name in among}, rounds)

        warm = {"echo hi": 0.3, "seq 1000": 0.8, "/bin/true": 0.8, "cd . && x=1 && echo hi": None}
        for command, target in warm.items():
            show(f"warm `{command}`", race("warm", command, 10, rounds=15), "bash -c", target)
        show("open a session and run a command", race("start", False, rounds=25), "bash -c", 8)
        show("open, run and close", race("start", True, rounds=25), "bash -c", 8)
        (before,) = field["ours"]("peak_megabytes")
        flood = race("flood", 200_000_000, rounds=9, among=["bash -c", "ours"])
        show("200 MB of output", {"plain pipe": flood["bash -c"], "ours": flood["ours"]}, "plain pipe", 1.1)
        print(f"    memory grew by {field['ours']('peak_megabytes')[0] - before:.1f} MB  [target: under 20]")
        crowd = race("crowd", 100, 30, rounds=1, among=field.keys() & PEERS)
        crowd = race("crowd", 100, 30, rounds=3, among=["bash -c", "floor", "ours"]) | crowd
        show("100 sessions at once, commands per second", crowd, "bash -c", 2.5, rate=True)
