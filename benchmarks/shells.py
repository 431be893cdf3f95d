"""Our local shell beside `bash -c`, a bare bash, and the peers."""

import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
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
        # A version manager's shim for python3 would take longer than all the other commands together,
        # and git would wait in its pager on a peer's terminal.
        os.environ.update(PATH="/usr/local/bin:/usr/bin:/bin", GIT_PAGER="cat")
        field = {name: stack.enter_context(contestant(name, pythons[name], machine)) for name in pythons}
        yield machine, field


def time_each(commands, field):
    """Each contestant's median for each command that it gets right. The slow peers sit out most rounds."""
    samples = {name: {command: [] for command in commands} for name in field}
    for number, command in product(range(MIX_ROUNDS), commands):
        names = [name for name in field if command in samples[name] and (name not in PEERS or not number % 7)]
        random.Random(f"{number}{command}").shuffle(names)
        answers = {name: field[name]("once", command) for name in names}
        for name, (seconds, output) in answers.items():
            samples[name][command].append(seconds)
            # `pwd` differs by right: only `bash -c` forgets its directory.
            if output.split() != answers["bash -c"][1].split() and command != "pwd":
                print(f"{name} answers {command!r} with {output[:100]!r}")
                del samples[name][command]
    return {name: {command: median(each[command]) for command in each} for name, each in samples.items()}


def mix(peers=True):
    with contestants(peers) as (machine, field):
        project = machine.root / "project"
        commands = make_project(project)
        times = time_each(commands, field)
    base, ours = times["bash -c"], times["ours"]
    if len(ours) < len(commands):
        sys.exit("A wrong result has no speed.")
    search = next(command for command in commands if "grep -rn" in command)
    seconds = {name: each[search] for name, each in times.items() if search in each}
    show("`cd DIR && grep ... | head`", seconds, "bash -c", 0.8)
    for name, each in list(times.items())[1:]:
        totals = {"bash -c": sum(map(base.get, each)), name: sum(each.values())}
        show(f"the mix, {len(each)} of {len(commands)} commands", totals, "bash -c", {"ours": 0.8}.get(name))
    ratios = {command.replace(str(project), "DIR"): ours[command] / base[command] for command in commands}
    print(f"ours, command by command: the median is {median(ratios.values()):.2f}x  [target: none over 1.1x]")
    for command in sorted(ratios, key=ratios.get, reverse=True)[:5]:
        print(f"    {ratios[command]:.2f}x {command[:80]!r}")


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
