"""Writes the README's table of backends from what they declare. Run it after changing a backend."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from hermes_core.config import Launch, resolve
from hermes_core.plugins import Catalog, discover
from hermes_core.sessions.planning.choices import can_be_fresh, require_images
from hermes_sdk import Capability, Traits, Unsupported
from hermes_sdk.provider import BUILTIN_BACKEND_NAMES, declared_capabilities

REPO = Path(__file__).resolve().parents[1]
TABLE = re.compile(r"(?m)^\| Backend \|.*\n(\|.*\n)+")
HEAD = """\
| Backend | Commands run | Fresh | Image | Snapshots | Network | Tested against |
| --- | --- | :-: | :-: | :-: | :-: | --- |
"""
STAND_IN = "on a stand-in; not the live service"

# What the code cannot tell: a backend's page, where its commands run, and what it was tested against.
FACTS = {
    "local": ("docs/shell.md", "on this machine", "bash, dash and busybox"),
    "docker": ("docs/backends/docker.md", "in a container", "Docker 20.10, podman 4.3"),
    "ssh": ("docs/backends/ssh.md", "on another machine", "OpenSSH 9.2"),
    "singularity": ("docs/backends/singularity.md", "in an Apptainer instance", "Apptainer 1.4"),
    "modal": ("docs/backends/modal.md", "at Modal", f"modal 1.7.1 {STAND_IN}"),
    "daytona": ("docs/backends/daytona.md", "at Daytona", f"daytona 2.17.0 {STAND_IN}"),
    "vercel_sandbox": ("docs/backends/vercel.md", "at Vercel", f"vercel-sandbox 0.10.0 {STAND_IN}"),
    "acmebox": ("examples/acmebox/README.md", "in a bubblewrap sandbox", "bubblewrap 0.12"),
    "confined": ("examples/confined/README.md", "on your project, under bubblewrap", "bubblewrap 0.12"),
    "kubernetes": ("docs/backends/kubernetes.md", "in a pod", "Kubernetes 1.34"),
    "sprites": ("docs/backends/sprites.md", "at Fly.io", f"sprites-py 0.7.2 {STAND_IN}"),
}


def catalog_with_examples(home: Path) -> Catalog:
    """The built-ins and the example plugins, in a profile that the user's own settings do not reach."""
    packages = {path.parents[2].name: path.parent for path in REPO.glob("examples/*/src/*/plugin.yaml")}
    for name, package in packages.items():
        shutil.copytree(package, home / "plugins" / name)
        sys.path.append(str(package.parent))  # an example may import itself by its package's name
    (home / "config.yaml").write_text(f"plugins:\n  enabled: [{', '.join(packages)}]\n")
    (home / "managed").mkdir()
    environ = {"HOME": str(home), "HERMES_HOME": str(home), "HERMES_MANAGED_DIR": str(home / "managed")}
    return discover(resolve(Launch(environ=environ, cwd=home)))


def has_images(name: str, catalog: Catalog) -> bool:
    try:
        require_images(name, catalog)
    except Unsupported:
        return False
    return True


def row(name: str, catalog: Catalog) -> str:
    page, place, tested = FACTS[name]
    provider = catalog.provider(name)
    declared = declared_capabilities(provider)
    abilities = [
        can_be_fresh(Traits.of(provider)),
        has_images(name, catalog),
        Capability.SNAPSHOTS in declared,
        Capability.NO_NETWORK in declared,
    ]
    link = f"[`{name}`]({page})" + ("" if name in BUILTIN_BACKEND_NAMES else " (plugin)")
    return f"| {' | '.join([link, place, *('yes' if has else 'no' for has in abilities), tested])} |\n"


def table() -> str:
    with tempfile.TemporaryDirectory() as home:
        catalog = catalog_with_examples(Path(home))
        if missing := set(catalog.backend_names()) - set(FACTS):
            raise SystemExit(f"Add {', '.join(sorted(missing))} to FACTS in {__file__}.")
        return HEAD + "".join(row(name, catalog) for name in FACTS)


if __name__ == "__main__":
    readme = Path(sys.argv[1]) if sys.argv[1:] else REPO / "README.md"
    readme.write_text(TABLE.sub(lambda _: table(), readme.read_text("utf-8"), count=1), "utf-8")
