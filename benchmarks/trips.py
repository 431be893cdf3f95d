"""Round trips of each operation, on a link with 100 ms of delay each way: python -m benchmarks.trips

A relay delays the bytes to and from a real shell on this host. Each operation follows the last at once.
What a service takes to create a sandbox or to open a stream is not counted.
"""

import socket
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.measuring import scratch_machine
from hermes_core import open_session
from hermes_core.sessions.calls.file_calls import read_page, rewrite
from hermes_sdk import Unsupported
from tests.support.link import BACKENDS, LINK, install_far_backends

DELAY = 0.1
TARGETS = {
    **dict.fromkeys(("first command", "command after `exit`"), 2),
    **dict.fromkeys(("command", "command with input", "exec", "small write", "read"), 1),
    **dict.fromkeys(("job: poll", "job: output"), 1),
}
"""For the backends with streams."""


def commands(session, machine, measure):
    def run(name, command="echo hi", **options):
        # A command may have to wait for the new pipes that the one before it asked for.
        assert measure(name, lambda: session.run(command, **options), inherits=True).output == "hi\n"

    run("first command")
    run("command")
    run("command with input", "cat", stdin="hi\n")
    run("command with 1 MB of input", "tail -n 1", stdin="\n" * 10**6 + "hi\n")
    (machine.work / "input").write_text("hi\n")
    with (machine.work / "input").open("rb") as file:
        run("command with an open file as input", "cat", stdin=file)
    run("command that changes the state", "cd /usr && export word=hi && echo $word")
    run("command with `cwd` and `env`", "echo $WORD", cwd="/", env={"WORD": "hi"})
    session.run("cd; exit")
    run("command after `exit`", "echo $word")
    assert session.run("sleep 60", timeout=0.5).timed_out
    run("command after a timeout", "echo $word")
    session.run("sleep 60 &")
    run("command after one that left a process")
    for name in ("first exec", "exec"):
        assert measure(name, lambda: session.exec(["echo", "hi"])).stdout == b"hi\n"
    assert measure("exec with input", lambda: session.exec(["cat"], stdin="hi")).stdout == b"hi"


def files(session, machine, measure):
    measure("small write", lambda: session.write_file("a/note", "one\ntwo\n"))
    measure("write of 1 MB", lambda: session.write_file("large", bytes(10**6)))
    assert measure("read", lambda: session.read_file("a/note")) == b"one\ntwo\n"
    assert measure("read of 1 MB", lambda: session.read_file("large")) == bytes(10**6)
    page = measure("read from a line", lambda: read_page(session, "a/note", 0, 2, 100, None))
    assert page.data == b"two\n"
    assert measure("size of a file", lambda: session.file_size("a/note")) == 8
    assert measure("is it a directory", lambda: session.is_directory("a"))
    measure("edit", lambda: rewrite(session, "a/note", bytes.upper, 1000, None))
    measure("download of a file", lambda: session.download("a/note", machine.work / "note"))
    measure("upload of a file", lambda: session.upload(machine.work / "note", "b/note"))
    measure("download of a tree", lambda: session.download("b", machine.work / "tree"))
    measure("upload of a tree", lambda: session.upload(machine.work / "tree", "c"))
    assert session.read_file("c/note") == b"ONE\nTWO\n"


def jobs(session, machine, measure):
    jobs = session.jobs
    short = measure("job: first start", lambda: jobs.start("true")).id
    job = measure("job: start", lambda: jobs.start("echo hi; sleep 60")).id
    assert measure("job: wait for one that has ended", lambda: jobs.wait(short)).exit_code == 0
    assert measure("job: wait for a pattern", lambda: jobs.wait(job, 30, pattern="hi")).matched
    assert measure("job: poll", lambda: jobs.poll(job)).running
    assert measure("job: output", lambda: jobs.read(job)).text == "hi\n"
    assert len(measure("job: list", jobs.list)) == 2
    assert measure("job: kill", lambda: jobs.kill(job)).killed

    piped = measure("job: first start with input", lambda: jobs.start("cat", stdin=True)).id
    jobs.wait(piped, 30, until="input")
    measure("job: write", lambda: jobs.write(piped, "hi\n"))
    measure("job: close its input", lambda: jobs.close_input(piped))

    shell = measure("terminal: start", lambda: jobs.start("sh", tty=True)).id
    jobs.wait(shell, 30, until="input")
    measure("terminal: type a line", lambda: jobs.write(shell, "echo $((6 * 7))\n"))
    measure("terminal: wait until it asks again", lambda: jobs.wait(shell, 30, until="input"))
    assert "42" in measure("terminal: output", lambda: jobs.read(shell)).text
    assert "42" in measure("terminal: screen", lambda: jobs.screen(shell))
    measure("terminal: resize", lambda: jobs.resize(shell, 30, 100))


def ports(session, machine, measure):
    with socket.create_server(("127.0.0.1", 0)) as server:
        try:
            exposed = measure("port: expose", lambda: session.expose(server.getsockname()[1]))
        except Unsupported:
            return

        def ask():
            with socket.create_connection(("127.0.0.1", exposed.host_port), 30) as client:
                client.sendall(b"hi")
                while not (data := (peer := server.accept()[0]).recv(2)):  # a probe sends nothing
                    peer.close()
                with peer:
                    peer.sendall(data)
                    return client.recv(2)

        assert measure("port: connect, ask and be answered", ask) == b"hi"


def costs(backend):
    """For each operation, its round trips and its seconds."""
    found = {}

    def measure(name, action, inherits=False):
        values, began = [], time.perf_counter()
        trips = LINK.count(lambda: values.append(action()), inherits=inherits)
        found[name] = trips, time.perf_counter() - began
        return values[0]

    LINK.delay = DELAY
    with scratch_machine() as machine:
        install_far_backends(machine)
        with open_session(backend) as session:
            for part in (commands, files, jobs, ports):
                part(session, machine, measure)
            measure("close, with jobs", session.close)
        with open_session(backend) as session:
            measure("first command, with `cwd`", lambda: session.run("true", cwd="/"))
            measure("close", session.close)
        with open_session(backend) as session:
            measure("exec as the first call", lambda: session.exec(["true"]))
    return found


def main():
    # They mostly wait, so they can do it together.
    with ProcessPoolExecutor(len(BACKENDS), get_context("spawn")) as pool:
        columns = list(pool.map(costs, BACKENDS))
    print(f"Round trips of {2 * DELAY * 1000:.0f} ms, and the time taken. Without streams, each is a call.")
    print(f"{'':40}{'streams, PARALLEL':>20}{'one stream':>20}{'no streams':>20}")
    for name in columns[0]:
        cells = [
            f"{each[name][0]} ({each[name][1] * 1000:4.0f} ms)" if name in each else "-" for each in columns
        ]
        verdict = ""
        if target := TARGETS.get(name):
            met = all(each[name][0] <= target for each in columns[:2])
            verdict = f"  [target {target}: {'met' if met else 'MISSED'}]"
        print(f"{name:40}{''.join(f'{cell:>20}' for cell in cells)}{verdict}", flush=True)


if __name__ == "__main__":
    main()
