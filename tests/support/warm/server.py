"""server.py ADDRESS MODULE...: imports the modules, then forks one `python -m hermes_core` for each relay."""

import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress

import typer


def rehearse():
    """Typer imports much of what it needs only when it parses its first option."""
    app = typer.Typer(add_completion=False)

    @app.command()
    def nothing(number: int = 0):
        pass

    app(["--number", "1"], standalone_mode=False)


def accept(address):
    """Returns in a new process for each connection."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(128)
        print("ready", flush=True)
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(nowhere.fileno(), 2)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while 0 not in select.select([0, listener], [], [])[0]:
            connection, _ = listener.accept()
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return connection
            connection.close()
    sys.exit()


def watch(child, connection):
    """Passes on the relay's signals, its death included, and tells it how the command ended."""

    def pass_on():
        with suppress(OSError):
            while number := connection.recv(1):
                os.kill(child, number[0])
            os.kill(child, signal.SIGKILL)

    threading.Thread(target=pass_on).start()
    with suppress(OSError):
        connection.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def become_command(connection):
    """Returns in a process that has all that the relay was started with."""
    size, descriptors, _, _ = socket.recv_fds(connection, 4, 4)
    arguments, environ, umask = marshal.loads(connection.recv(int.from_bytes(size), socket.MSG_WAITALL))
    if child := os.fork():
        for descriptor in descriptors:
            os.close(descriptor)
        watch(child, connection)
    connection.close()
    *streams, directory = descriptors
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    os.fchdir(directory)
    for descriptor in descriptors:
        os.close(descriptor)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environ)
    sys.argv[1:] = arguments
    sys.path[:0] = map(os.path.abspath, [".", *filter(None, environ.get("PYTHONPATH", "").split(os.pathsep))])


if __name__ == "__main__":
    for module in sys.argv[2:]:
        importlib.import_module(module)
    rehearse()
    gc.freeze()  # or each child's collector would copy every page
    become_command(accept(sys.argv[1]))
    runpy.run_module("hermes_core", run_name="__main__", alter_sys=True)
