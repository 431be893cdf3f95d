"""The usual size beside ten times that. A ratio far above 10 would grow faster than its job."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from unittest.mock import patch

from benchmarks.measuring import medians, scratch_machine, show, timer
from benchmarks.shells import contestant
from benchmarks.startup import HERMES, program
from hermes_core import open_session, remove_snapshot
from hermes_core.tools import Tools
from tests.support.machine import write
from tests.support.network import LISTED, site
from tests.support.plugins import BY_REGISTER, directory_plugin, install_example, provider_source
from tests.support.ports import connect, serving
from tests.support.recording import Box

SIZES = {"usual": 1, "ten times": 10}
FETCH_20 = """import sys, urllib.request
for _ in range(20):
    print(urllib.request.urlopen(sys.argv[1]).read().decode())"""


def compare(label, trial_of, rounds=20):
    show(label, medians({name: trial_of(name) for name in SIZES}, rounds), "usual")


def grows(label, action, rounds=5):
    """`action` takes the factor."""
    compare(label, lambda name: timer(lambda: action(SIZES[name])), rounds)


def require(condition):
    if not condition:
        raise SystemExit("A call gave the wrong result.")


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


def processes(machine, stack):
    session = stack.enter_context(open_session())
    data = {factor: b"0123456789 abcdefgh\n" * 5000 * factor for factor in SIZES.values()}

    def at_once(factor):
        with ThreadPoolExecutor(5 * factor) as pool:
            require(not any(pool.map(lambda _: session.exec("true").exit_code, range(5 * factor))))

    grows(
        "`exec`: 100 KB through `cat`",
        lambda n: require(session.exec("cat", stdin=data[n]).stdout == data[n]),
    )
    grows("`exec`: 5 at once", at_once)


def files(machine, stack):
    stack.enter_context(chdir(machine.work))
    session = stack.enter_context(open_session())
    tools = Tools(session)
    for factor in SIZES.values():
        (machine.work / f"file{factor}").write_bytes(os.urandom(1_000_000) * 10 * factor)
        write(
            machine.work / f"text{factor}", "".join(f"line {n}\n" for n in range(10_000 * factor)) + "<a>\n"
        )
        for number in range(200 * factor):
            write(machine.work / f"tree{factor}" / str(number % 20) / str(number), "x" * 500)

    def edit(factor):
        tools.edit_file(f"text{factor}", "<a>", "<b>")
        tools.edit_file(f"text{factor}", "<b>", "<a>")

    def last_page(factor):
        require(tools.read_file(f"text{factor}", start_line=10_000 * factor).content.endswith("<a>\n"))

    for label, name in (("a file of 10 MB", "file"), ("a tree of 200 files", "tree")):
        grows(f"{label}: upload", lambda n, name=name: session.upload(f"{name}{n}", f"in/{name}{n}"), 3)
        grows(f"{label}: download", lambda n, name=name: session.download(f"{name}{n}", f"out/{name}{n}"), 3)
    grows("10,000 lines: two edits", edit)
    grows("10,000 lines: the last page", last_page)


def jobs(machine, stack):
    tables = {factor: stack.enter_context(open_session()).jobs for factor in SIZES.values()}
    ids = {n: [table.start("sleep 999").id for _ in range(10 * n)] for n, table in tables.items()}
    grows("10 running jobs: list them", lambda n: require(len(tables[n].list()) == 10 * n))
    grows("10 running jobs: poll one", lambda n: require(tables[n].poll(ids[n][0]).running))
    grows("10 running jobs: start and await another", lambda n: tables[n].wait(tables[n].start("true").id))

    def screen(factor):
        table = tables[1]
        job = table.wait(table.start(f"seq {10_000 * factor}", tty=True).id)
        return timer(lambda: require(table.screen(job.id).endswith(str(10_000 * factor))))()

    compare("a terminal after 10,000 lines: its screen", lambda name: lambda: screen(SIZES[name]), 3)


def ports(machine, stack):
    server = stack.enter_context(serving())
    Box(machine)  # on `local`, a port needs no forwarding
    exposed = stack.enter_context(open_session()).expose(server.port)

    def at_once(factor):
        with ExitStack() as clients:
            for client in [clients.enter_context(connect(exposed, b"echo\n!")) for _ in range(10 * factor)]:
                require(client.recv(1) == b"!")

    grows("an exposed port: 10 connections at once", at_once)


def on_acmebox(machine, stack):
    stack.enter_context(patch.object(sys, "path", [str(machine.site), *sys.path]))
    install_example(machine, "acmebox")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    url = f"http://{LISTED}:{stack.enter_context(site(machine.root / 'site')).port}/hello"

    def allowing(factor):
        allow = [*(f"host{n}.test" for n in range(100 * factor - 1)), LISTED]
        rule = {"terminal.network": "allowlist", "terminal.network_allow": allow}
        return open_session("acmebox", fresh=True, settings=rule)

    def first_command(factor):
        with allowing(factor) as session:
            session.run("true")

    boxes = {factor: stack.enter_context(allowing(factor)) for factor in SIZES.values()}
    for factor, session in boxes.items():
        session.run(f"for n in {{1..{200 * factor}}}; do echo $n >$n; done")

    def requests(factor):
        require(boxes[factor].exec(["python3", "-c", FETCH_20, url]).stdout == b"hello\n" * 20)

    grows("an allowlist of 100 hosts: a sandbox and its first command", first_command, 3)
    grows("an allowlist of 100 hosts: 20 requests", requests, 3)
    grows("200 files: a snapshot, and its removal", lambda n: remove_snapshot(boxes[n].snapshot().id), 3)


def main():
    for benchmark in (shell_state, cache_files, config, processes, files, jobs, ports, on_acmebox, sessions):
        with scratch_machine() as machine, ExitStack() as stack:
            benchmark(machine, stack)
