"""The command line's start, beside an empty typer program."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.measuring import medians, scratch_machine, show, timer
from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source

HERMES = Path(sys.executable).with_name("hermes")
EMPTY = """
import typer
app = typer.Typer()
@app.command()
def main(name: str): pass
app()
"""


def program(*argv, **environ):
    return timer(
        lambda: subprocess.run(argv, env={**os.environ, **environ}, check=True, stdout=subprocess.DEVNULL)
    )


def main():
    with scratch_machine() as machine:
        write(machine.home / "config.yaml", "terminal:\n  backend: local\n  timeout: 60\n")
        empty = program(sys.executable, write(machine.work / "empty.py", EMPTY), "x")
        run = program(HERMES, "run", "true")
        get = program(HERMES, "config", "get", "terminal.backend")
        times = medians({"empty typer": empty, "get": get, "run": run}, 25)
        for label, name, target in (("hermes config get", "get", 1.4), ("hermes run true", "run", 1.7)):
            show(
                f"`{label}`",
                {"empty typer": times["empty typer"], "ours": times[name]},
                "empty typer",
                target,
            )

        for name in (f"box{number}" for number in range(100)):
            manifest = {
                "name": name,
                "kind": "backend",
                "backends": [name],
                "strip_env_keys": [f"{name}_KEY"],
            }
            install_plugin(machine, name, provider_source(name), manifest)
        crowded_home = str(machine.root / "crowded")
        write(Path(crowded_home, "config.yaml"), (machine.home / "config.yaml").read_text())
        crowded = program(HERMES, "run", "true", PYTHONPATH=str(machine.site), HERMES_HOME=crowded_home)
        show("`hermes run true` with 100 plugins", medians({"none": run, "ours": crowded}, 25), "none", 1.3)
