"""Plugins whose manifest or distribution is wrong."""

import importlib
import sys
import tempfile
import uuid
from pathlib import Path

import yaml

from tests.kit.broken.entry import Broken
from tests.kit.sound import TOKEN
from tests.support.machine import write

SOURCE = """
    from tests.kit.sound import Host

    class Provider(Host):
        pass

    def hermes_terminal_providers():
        return [Provider()]
"""
MANIFEST = {
    "name": "sound",
    "version": "1.0",
    "description": "Sound.",
    "kind": "backend",
    "backends": ["sound"],
    "strip_env_keys": [TOKEN],
    "hooks": ["hermes_terminal_providers"],
    "config_schema": {
        "size": {"default": "s", "choices": ["s", "m"]},
        "token": {"type": "secret", "env": TOKEN},
    },
}
NATIVE = "[hermes_terminal.plugins]\nsound = {package}\n"
AGENT = "[hermes_agent.plugins]\nsound = hermes_sdk.agent:register\n"


def installed(*, manifest=MANIFEST, points=NATIVE + AGENT, requires="hermes-terminal", files=(), **fields):
    """Lays out a distribution in the test's directory. The test must restore sys.path."""

    def make():
        site, package = Path(tempfile.mkdtemp(dir=Path.cwd())), f"kit_{uuid.uuid4().hex}"
        write(site / package / "__init__.py", SOURCE)
        if manifest:
            text = manifest if isinstance(manifest, str) else yaml.safe_dump(manifest | fields)
            write(site / package / "plugin.yaml", text)
        info = site / f"{package}-1.0.dist-info"
        write(
            info / "METADATA",
            f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\nRequires-Dist: {requires}\n",
        )
        write(info / "entry_points.txt", points.format(package=package))
        write(info / "RECORD", "".join(f"{file},,\n" for file in (f"{package}/__init__.py", *files)))
        for file in files:
            write(site / file, "")
        sys.path.append(str(site))
        return importlib.import_module(package).Provider()

    return make


BROKEN = [
    Broken("has a manifest that is no YAML", "manifest.valid", installed(manifest="name: [")),
    Broken(
        "has a setting of no known type", "manifest.valid", installed(config_schema={"a": {"type": "colour"}})
    ),
    Broken("has no description", "manifest.described", installed(description="")),
    Broken("is of another kind", "manifest.kind", installed(kind="platform")),
    Broken("lists another backend", "manifest.lists_backend", installed(backends=["other"])),
    Broken("hides its token", "manifest.lists_credentials", installed(strip_env_keys=[], config_schema={})),
    Broken(
        "has a secret only in its manifest",
        "manifest.secrets_declared",
        installed(config_schema={"a": "secret"}),
    ),
    Broken(
        "has a default that cannot be chosen",
        "manifest.defaults_allowed",
        installed(config_schema={"size": {"default": "xl", "choices": ["s", "m"]}}),
    ),
    Broken(
        "ships a token",
        "manifest.no_default_secret",
        installed(config_schema={"token": {"type": "secret", "default": "abc"}}),
    ),
    Broken("misspells a hook", "manifest.hooks_exist", installed(hooks=["hermes_terminal_provider"])),
    Broken(
        "misspells the group", "packaging.entry_point", installed(points=NATIVE.replace("plugins", "plugin"))
    ),
    Broken(
        "points at its class",
        "packaging.entry_point_loads",
        installed(points=NATIVE.replace("}", "}:Provider")),
    ),
    Broken("leaves its manifest out of the wheel", "packaging.ships_manifest", installed(manifest=None)),
    Broken("is invisible to Hermes Agent", "packaging.agent_entry_point", installed(points=NATIVE)),
    Broken("has two versions", "packaging.versions_agree", installed(version="0.9")),
    Broken("depends on the wrong project", "packaging.requires_sdk", installed(requires="hermes-terminal-x")),
    Broken("installs a package called tools", "packaging.own_packages_only", installed(files=["tools/x.py"])),
]
