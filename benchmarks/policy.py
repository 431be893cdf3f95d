"""What policy adds to a command that it has not seen before."""

import itertools

from benchmarks.measuring import medians, scratch_machine, timer
from hermes_core import open_session

TYPICAL = [
    "git status --short {}",
    "ls -la src/{}",
    "cd repo{} && make test",
    "grep -rn 'def main' src{} | head -20",
    "python -m pytest tests/test_{}.py -x -q 2>&1 | tail -n 30",
    "sed -n '1,{}p' README.md",
    "cat notes{}.txt > /tmp/copy",
]


def main():
    commands = (command.format(number) for number in itertools.count(1) for command in TYPICAL)
    with scratch_machine(), open_session() as session:
        (seconds,) = medians({"policy": timer(lambda: session.explain(next(commands)))}, 2000).values()
    print(f"policy on a typical new command  [target: under 0.1 ms]\n    {seconds * 1000:.3f} ms")
