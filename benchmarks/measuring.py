"""What the benchmarks share: a scratch machine, taking turns, and one way to print a figure."""

import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support.machine import Machine


@contextmanager
def scratch_machine():
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root))
        with patch.dict(os.environ, machine.environ):
            for name in list(os.environ):
                if name.startswith("TERMINAL_") or name == "PYTHONDONTWRITEBYTECODE":
                    del os.environ[name]
            yield machine


def timer(action, count=1):
    """A trial that gives the seconds of `count` calls."""

    def once():
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return lambda: [once() for _ in range(count)]


def medians(trials, rounds):
    """The trials take turns, so that all meet the same load."""
    samples = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            samples[name] += trial()
    return {name: statistics.median(values) for name, values in samples.items()}


def show(label, seconds, base, target=None, *, rate=False):
    """Prints each time as a multiple of `base`, or with `rate` each throughput. `target` is for `ours`."""
    ratios = {
        name: seconds[base] / value if rate else value / seconds[base] for name, value in seconds.items()
    }
    cells = [f"{name} {ratios[name]:.2f}x ({seconds[name] * 1000:.3f} ms)" for name in seconds]
    verdict = ""
    if target is not None:
        met = ratios["ours"] >= target if rate else ratios["ours"] <= target
        verdict = f"  [target {target}x: {'met' if met else 'MISSED'}]"
    print(f"{label}{verdict}\n    " + "; ".join(cells), flush=True)
