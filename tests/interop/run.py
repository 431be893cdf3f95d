"""Runs our plugins inside a real Hermes Agent: `python -m tests.interop.run REQUIREMENT`.

Only the installs use the network. All of the agent's code runs in a network namespace without one.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPO = HERE.parents[1]
sys.path.insert(0, str(REPO))

from tests.support.machine import write  # noqa: E402
from tests.support.venvs import Venv, uv  # noqa: E402

OFFLINE = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
GENERATED = {"streambox": "stream", "shotbox": "oneshot", "apibox": "api"}
EXAMPLES = ["acmebox", "confined", "kubernetes", "sprites"]
PLUGINS = [*GENERATED, *EXAMPLES]


class Trial:
    def __init__(self, root, requirement):
        self.root, self.requirement = root, requirement
        self.failures = 0
        self.agent, self.vendor = Venv(root / "agent"), Venv(root / "vendor")
        self.agent.install(requirement)
        uv("build", "--wheel", "--out-dir", root / "dist", REPO)
        [self.wheel] = (root / "dist").glob("*.whl")
        self.vendor.install(self.wheel)
        for name, transport in GENERATED.items():
            self.ours("plugins", "new", name, "--transport", transport, "--output-dir", root, "--no-input")
        self.projects = [*root.glob("hermes-backend-*"), *(REPO / "examples" / name for name in EXAMPLES)]
        self.vendor.install(*self.projects)

    def bundled(self):
        """The bundles side by side, and nothing of ours installed."""
        for name in PLUGINS:
            self.ours("plugins", "bundle", name, "--to", self.root / "bundled" / ".hermes" / "plugins")
        self.exercise("bundled")

    def installed(self):
        before = self.run("installed", self.agent.bin / "hermes", "--version").stdout.splitlines()[0]
        self.agent.install(self.wheel, *self.projects)
        script = (self.agent.bin / "hermes").read_text()
        after = self.run("installed", self.agent.bin / "hermes", "--version").stdout
        self.report(
            "our `hermes` hands over to " + before, "hermes_core" in script and after.startswith(before)
        )
        ours = self.run("installed", self.agent.bin / "hermes-terminal", "--version").stdout
        self.report("`hermes-terminal` is ours", ours.startswith("hermes-terminal"))
        self.exercise("installed")
        self.agent.uninstall("hermes-terminal")
        self.agent.install("--force-reinstall", "--no-deps", self.requirement)
        repaired = self.run("installed", self.agent.bin / "hermes", "--version").stdout
        self.report(
            "reinstalling the agent repairs `hermes` after ours is removed", repaired.startswith(before)
        )

    def exercise(self, form):
        """The two programs take turns to write one config.yaml."""
        agent, ours = self.agent.bin / "hermes", self.vendor.bin / "hermes-terminal"
        tokens = (f"{name.upper()}_TOKEN=t0ken-{name}\n" for name in (*GENERATED, "acmebox", "sprites"))
        write(self.root / form / ".hermes" / ".env", "".join(tokens))
        self.run(form, agent, "config", "set", "display.skin", "mono")
        for name in PLUGINS:
            self.run(form, ours, "plugins", "enable", name)  # the agent's own `enable` needs a network
        for name in GENERATED:
            self.run(form, ours, "config", "set", f"plugins.entries.{name}.settings.region", "off")
        backends = [*GENERATED, *(["acmebox"] if shutil.which("bwrap") else [])]
        for backend in backends:
            self.run(form, ours, "config", "set", "terminal.backend", backend)
            serving = [self.vendor.python, HERE / "serving.py", self.root / "hermes-backend-apibox"]
            inside = [self.agent.python, "-I", HERE / "inside.py", backend, *PLUGINS]
            done = self.run(form, *serving, "sh", "-c", '"$@" use && "$@" return', "sh", *inside)
            use, come_back = (json.loads(line) for line in done.stdout.splitlines() if line.startswith("[["))
            for label, passed, detail in use + come_back:
                self.report(f"{form} {backend}: {label}", passed, detail)
        self.run(form, agent, "config", "set", "terminal.timeout", "77")
        kept = self.run(form, agent, "config", "get", "display.skin").stdout
        seen = self.run(form, ours, "config", "get", "terminal.timeout").stdout
        result = self.run(form, ours, "run", "--backend", "streambox", "echo $STREAMBOX_REGION")
        shared = (kept, seen, result.stdout, result.stderr)
        self.report(f"{form}: both share one home", shared == ("mono\n", "77\n", "off\n", ""), shared)

    def ours(self, *args):
        self.run("vendor-home", self.vendor.bin / "hermes", *args)

    def run(self, form, *argv):
        home = self.root / form
        for directory in (home / ".hermes", home / "managed", home / "tmp"):
            directory.mkdir(parents=True, exist_ok=True)
        env = {
            "PATH": os.defpath + os.pathsep + os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(home),
            "HERMES_HOME": str(home / ".hermes"),
            "HERMES_MANAGED_DIR": str(home / "managed"),
            "DOCKER_HOST": f"unix://{home}/no-docker.sock",
            "TMPDIR": str(home / "tmp"),
        }
        done = subprocess.run(
            [*OFFLINE, *argv], env=env, cwd=home, input="", capture_output=True, text=True, timeout=600
        )
        if done.returncode:
            sys.exit(f"{' '.join(map(str, argv))} failed:\n{done.stdout}{done.stderr}")
        return done

    def report(self, label, passed, detail=""):
        self.failures += not passed
        print("ok  " if passed else "FAIL", label, "" if passed else detail, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requirement", help="what pip installs as Hermes Agent: a name, a path or a git URL")
    requirement = parser.parse_args().requirement
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"]).returncode:
        sys.exit("This needs Linux, and permission to run `unshare --net`.")
    if not shutil.which("bwrap"):
        print("skip acmebox is only registered, not run: install bubblewrap")
    with tempfile.TemporaryDirectory(prefix="hermes-interop-") as root:
        trial = Trial(Path(root), requirement)
        trial.bundled()
        trial.installed()
    sys.exit(f"{trial.failures} failed" if trial.failures else 0)


if __name__ == "__main__":
    main()
