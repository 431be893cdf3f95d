"""The usual size beside ten times that. A ratio far above 10 would grow faster than its job."""

import sys
from contextlib import ExitStack

from benchmarks.measuring import medians, scratch_machine, show, timer
from benchmarks.shells import contestant
from benchmarks.startup import HERMES, program
from hermes_core import open_session
from tests.support.machine import write
from tests.support.plugins import BY_REGISTER, directory_plugin, provider_source

SIZES = {"usual": 1, "ten times": 10}


def compare(label, trial_of, rounds=20):
    show(label, medians({name: trial_of(name) for name in SIZES}, rounds), "usual")


def shell_state(machine, stack):
    sessions = {name: stack.enter_context(open_session()) for name in SIZES}
    for name, factor in SIZES.items():
        define = 'export "V$i=$PATH"; eval "f$i() { echo one; echo two; }"'
        sessions[name].run(f"for i in {{1..{100 * factor}}}; do {define}; done")
    for label, command in (("a plain command", "echo hi"), ("a change", "x=$RANDOM"), ("`exit`", "exit 1")):
        compare(
            f"100 variables and functions: {label}",
            lambda name, command=command: timer(lambda: sessions[name].run(command), 5),
        )


def cache_files(machine, stack):
    sessions, source = {}, provider_source("box", registration=BY_REGISTER, cache_path_base="~/copy")
    for name, factor in SIZES.items():
        home = machine.home / "profiles" / f"cache{factor}"
        for number in range(500 * factor):
            write(home / "cache" / str(number % 20) / str(number), "x" * 500)
        directory_plugin(machine, "box", source, home=home)
        sessions[name] = stack.enter_context(open_session("box", home.name))
        sessions[name].run("true")

    def change(session):
        write(session.scope.home / "cache" / "0" / "0", "new")
        session.run("true")

    compare("500 cache files: none changed", lambda name: timer(lambda: sessions[name].run("true"), 10))
    compare("500 cache files: one changed", lambda name: timer(lambda: change(sessions[name])))


def config(machine, stack):
    for factor in SIZES.values():
        lines = (f"section{n}:\n  one: {n}\n  two: text\n  three: [a, b]\n" for n in range(25 * factor))
        write(machine.home / "profiles" / f"config{factor}" / "config.yaml", "".join(lines))
    compare(
        "100 lines of config.yaml: `hermes config get`",
        lambda name: program(
            HERMES, "--profile", f"config{SIZES[name]}", "config", "get", "terminal.backend"
        ),
    )


def sessions(machine, stack):
    ask = stack.enter_context(contestant("ours", [sys.executable], machine))
    compare("100 sessions: one command", lambda name: lambda: ask("crowd", 100 * SIZES[name], 20), rounds=1)


def main():
    for benchmark in (shell_state, cache_files, config, sessions):
        with scratch_machine() as machine, ExitStack() as stack:
            benchmark(machine, stack)
