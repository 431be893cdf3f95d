"""An engine in namespaces of its own. It has no route out, and ends with the process that started it."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.engines.requirements import CACHE, SYSTEM_PATH

SCRIPTS = Path(__file__).with_name("scripts")


class Daemon:
    name = ""  # also names the script that starts it
    programs = ()
    built = ()
    kernel_features = ()
    namespaces = ("--net", "--mount", "--pid")

    def __enter__(self):
        # Not below pytest's directory: the path of a socket is limited to about 100 bytes.
        self.directory = Path(tempfile.mkdtemp(prefix=f"ht-{self.name}-"))
        self.bin = self.directory / "bin"
        self.bin.mkdir()
        self.variables = {}
        self.prepare()
        script = ["tini-static", "--", "bash", SCRIPTS / f"{self.name}.sh"]
        with (self.directory / "start.log").open("w") as log:
            self.process = subprocess.Popen(
                ["unshare", *self.namespaces, "--kill-child", "--mount-proc", *script],
                env={"PATH": SYSTEM_PATH, "HOME": str(self.directory), "CACHE": str(CACHE), **self.variables},
                cwd=self.directory,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            self._wait_until_ready()
            self.started()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.process.stdin.close()  # the script's sign to stop
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            self.process.wait()
            shutil.rmtree(self.directory)

    def prepare(self):
        """Writes what the script reads."""

    def started(self):
        """Finishes the set-up from outside."""

    @property
    def environ(self):
        """The variables that point a client at this engine."""
        return {"PATH": f"{self.bin}:{os.environ['PATH']}", **self.variables}

    def add_client(self, program, namespaces, path=SYSTEM_PATH):
        """Puts `program` on the PATH of `environ`, running inside the engine's namespaces."""
        files = {"--net": "net", "--mount": "mnt", "--pid": "pid_for_children"}
        enter = [f"{option}=/proc/{self.process.pid}/ns/{files[option]}" for option in namespaces]
        client = self.bin / Path(program).name
        inside = f'env -C "$PWD" {shlex.quote(str(program))} "$@"'
        client.write_text(f"#!/bin/sh\nPATH={shlex.quote(path)}\nexec nsenter {' '.join(enter)} {inside}\n")
        client.chmod(0o755)

    def call(self, *argv, input="", check=True):
        """Runs a client against this engine, and returns what it printed."""
        done = subprocess.run(
            [*map(str, argv)],
            env={"HOME": str(self.directory), **self.environ},
            input=input,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert not check or done.returncode == 0, f"{argv}: {done.stderr}"
        return done.stdout.strip()

    def _wait_until_ready(self):
        deadline = time.monotonic() + 240
        while not (self.directory / "ready").exists():
            if self.process.poll() is not None or time.monotonic() > deadline:
                logs = (f"--- {p.name}\n{p.read_text()[-2000:]}" for p in self.directory.glob("*.log"))
                raise RuntimeError(f"{self.name} did not start.\n" + "\n".join(logs))
            time.sleep(0.05)
