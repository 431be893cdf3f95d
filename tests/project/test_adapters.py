"""The adapters where no framework is installed. tests/frameworks has the rest."""

import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

from tests.support.machine import REPO

FRAMEWORKS = {
    "inspect-ai": "inspect_ai",
    "deepagents": "deepagents",
    "openai-agents": "agents",
    "harbor": "harbor",
}


@pytest.mark.parametrize("extra", FRAMEWORKS)
def test_an_adapter_without_its_framework_names_the_remedy(extra, monkeypatch):
    assert extra in tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    monkeypatch.setitem(sys.modules, FRAMEWORKS[extra], None)
    with pytest.raises(ImportError) as raised:
        import_module(f"hermes_core.adapters.{extra.replace('-', '_')}")
    too_old = extra == "harbor" and sys.version_info < (3, 12)
    assert ("Python 3.12" if too_old else f"[{extra}]") in str(raised.value)


def test_running_a_command_imports_no_adapter():
    argv = [sys.executable, "-X", "importtime", "-m", "hermes_core", "run", "true"]
    imported = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "hermes_core.sessions" in imported and "hermes_core.adapters" not in imported
