"""Commands, fresh containers and large files on real engines, against the engine's own way.

Run `make engines`, and then as root: python -m benchmarks.engines [--json]
"""

import argparse
import filecmp
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml

from benchmarks.measuring import medians, show, timer
from benchmarks.terminals import repl
from hermes_core import open_session
from hermes_core.sessions import Session
from tests.support.engines.daemon import Daemon
from tests.support.engines.engines import DEBIAN, Docker, Kubernetes, Sshd
from tests.support.engines.requirements import missing, refused
from tests.support.engines.workbench import WorkbenchDocker
from tests.support.machine import Machine, wait_until
from tests.support.plugins import install_example

ROUNDS = 30
WARM_COMMANDS_PER_ROUND = 10
PODS = 20
FRESH_ROUNDS = 15
COPY_ROUNDS = 5
MEGABYTES = 200

Row = dict[str, Any]


@contextmanager
def configured(engine: Daemon) -> Iterator[None]:
    """A user in a temporary directory, whose backend is the engine."""
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root))
        install_example(machine, "kubernetes")
        pod = {"image": DEBIAN, "cpu_request": 0.01, "memory_request": 16}
        config = {
            "terminal": {**engine.settings, "container_persistent": False, "container_disk": 0},
            "plugins": {"enabled": ["kubernetes"], "entries": {"kubernetes": {"settings": pod}}},
        }
        (machine.home / "config.yaml").write_text(yaml.safe_dump(config))
        with (
            patch.dict(os.environ, {**machine.environ, **engine.environ}),
            patch.object(sys, "path", [str(machine.site), *sys.path]),
        ):
            yield


def milliseconds(action: Callable[[], str]) -> float:
    began = time.perf_counter()
    output = action()
    elapsed = time.perf_counter() - began
    if output != "hi\n":
        raise SystemExit(f"`echo hi` printed {output!r}")
    return elapsed * 1000


def echo(session: Session) -> Callable[[], str]:
    return lambda: session.run("echo hi").output


def compare(say_hi: Callable[[], str], rival: str, argv: list[str], target: int) -> Row:
    """The two take turns, so that both meet the same load."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        theirs.append(
            milliseconds(
                lambda: subprocess.check_output([*argv, "echo", "hi"], stdin=subprocess.DEVNULL, text=True)
            )
        )
        ours += [milliseconds(say_hi) for _ in range(WARM_COMMANDS_PER_ROUND)]
    warm, plain = statistics.median(ours), statistics.median(theirs)
    return {"against": rival, "warm_ms": warm, "against_ms": plain, "ratio": plain / warm, "target": target}


def on_docker(docker: Docker) -> Iterator[Row]:
    with open_session() as session:
        container = session.run("echo $HOSTNAME").output.strip()
        yield compare(echo(session), "docker exec", ["docker", "exec", container], target=50)
    yield from fresh_containers(docker)
    yield from large_files(docker)


def at_most(label: str, target: float, rounds: int, trials: dict[str, Callable[[], list[float]]]) -> Row:
    """The first trial is the engine's own way, and the others are given as multiples of it."""
    seconds = medians(trials, rounds)
    return {"label": label, "seconds": seconds, "base": next(iter(trials)), "target": target}


def fresh_containers(docker: Docker) -> Iterator[Row]:
    def ours() -> str:
        with open_session(fresh=True) as session:
            return session.run("echo hi").output

    def bare() -> str:
        container = docker("run", "--detach", DEBIAN, "sleep", "99")
        try:
            return docker("exec", container, "echo", "hi") + "\n"
        finally:
            docker("rm", "--force", container)

    ways = {
        "docker run --rm": lambda: docker("run", "--rm", DEBIAN, "echo", "hi") + "\n",
        "run, exec and rm": bare,
        "ours": ours,
    }
    trials = {name: lambda way=way: [milliseconds(way) / 1000] for name, way in ways.items()}
    yield at_most("a fresh container, one command and clean-up", 1.5, FRESH_ROUNDS, trials)


def large_files(docker: Docker) -> Iterator[Row]:
    """Each copy goes to a free name, and is compared with the original once its time is taken."""
    with open_session() as session, tempfile.TemporaryDirectory() as directory:
        container = session.run("echo $HOSTNAME").output.strip()
        source, copy = Path(directory, "source"), Path(directory, "copy")
        source.write_bytes(os.urandom(1_000_000) * MEGABYTES)
        docker("cp", source, f"{container}:/source")
        session.exec("true")

        def inwards(action: Callable[[], object]) -> Callable[[], list[float]]:
            def trial() -> list[float]:
                seconds = timer(action)()
                if session.exec("cmp /source /copy && rm /copy").exit_code:
                    raise SystemExit("The copy in the container differs.")
                return seconds

            return trial

        def outwards(action: Callable[[], object]) -> Callable[[], list[float]]:
            def trial() -> list[float]:
                seconds = timer(action)()
                if not filecmp.cmp(source, copy, shallow=False):
                    raise SystemExit("The copy on the host differs.")
                copy.unlink()
                return seconds

            return trial

        def through_exec(line: str) -> Callable[[], object]:
            return lambda: docker.call("sh", "-c", f"docker exec {line}", "sh", container, source, copy)

        trials = {
            "docker cp": inwards(lambda: docker("cp", source, f"{container}:/copy")),
            "exec cat": inwards(through_exec("""-i "$1" sh -c 'cat >/copy' <"$2" """)),
            "ours": inwards(lambda: session.upload(source, "/copy")),
        }
        yield at_most(f"{MEGABYTES} MB into a container", 2, COPY_ROUNDS, trials)
        trials = {
            "docker cp": outwards(lambda: docker("cp", f"{container}:/source", copy)),
            "exec cat": outwards(through_exec('"$1" cat /source >"$3"')),
            "ours": outwards(lambda: session.download("/source", copy)),
        }
        yield at_most(f"{MEGABYTES} MB out of a container", 2, COPY_ROUNDS, trials)


def in_a_terminal(docker: Docker) -> Iterator[Row]:
    with open_session() as session:
        argv = ["docker", "exec", session.run("echo $HOSTNAME").output.strip()]
        yield compare(repl(session, "python3"), "docker exec, against a line to a REPL", argv, target=1)


def on_ssh(sshd: Sshd) -> Iterator[Row]:
    control = sshd.directory / "master"
    ssh = ["ssh", "-q", "-F", str(sshd.config), "-i", str(sshd.key), "-p", str(sshd.port), "-S", str(control)]
    with subprocess.Popen([*ssh, "-MN", "agent@127.0.0.1"]) as master, open_session() as session:
        try:
            wait_until(control.exists)
            session.run("true")
            yield compare(echo(session), "multiplexed ssh", [*ssh, "agent@127.0.0.1"], target=5)
        finally:
            master.terminate()


def on_kubernetes(kubectl: Kubernetes) -> Iterator[Row]:
    def pod_of(session: Session) -> str:
        return session.run("echo $HOSTNAME").output.strip()

    def work(session: Session) -> None:
        for _ in range(100):
            milliseconds(lambda: session.run("echo hi").output)

    with open_session() as session:
        yield compare(echo(session), "kubectl exec", ["kubectl", "exec", pod_of(session), "--"], target=50)
    with ExitStack() as stack, ThreadPoolExecutor(PODS) as pool:
        sessions = [stack.enter_context(open_session(notify=lambda text: None)) for _ in range(PODS)]
        began = time.perf_counter()
        pods = set(pool.map(pod_of, sessions))
        started = time.perf_counter()
        list(pool.map(work, sessions))
        rate = PODS * 100 / (time.perf_counter() - started)
        yield {"pods": len(pods), "start_seconds": started - began, "commands_per_second": rate}


def describe(row: Row) -> None:
    if "seconds" in row:
        return show(row["label"], row["seconds"], row["base"], row["target"])
    if "skipped" in row:
        line = "{engine}: skipped, {skipped}"
    elif "pods" in row:
        line = "{pods} pods at once: up in {start_seconds:.1f} s, then {commands_per_second:.0f} commands/s"
    else:
        line = "{against}: {against_ms:.1f} ms, ours {warm_ms:.2f} ms, {ratio:.0f}x faster (target {target}x)"
    return print(line.format(**row), flush=True)


def measure() -> Iterator[Row]:
    trials = (
        (Docker, on_docker),
        (WorkbenchDocker, in_a_terminal),
        (Sshd, on_ssh),
        (Kubernetes, on_kubernetes),
    )
    for kind, trial in trials:
        if reason := missing(kind.programs, kind.built) or refused(kind.kernel_features):
            yield {"engine": kind.name, "skipped": reason}
            continue
        with kind() as engine, configured(engine):
            yield from ({"engine": kind.name, **row} for row in trial(engine))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    if parser.parse_args().json:
        print(json.dumps(list(measure()), indent=2))
    else:
        for row in measure():
            describe(row)


if __name__ == "__main__":
    main()
