import json
import subprocess
import sys

import grimp
import pytest


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("hermes_core", "hermes_sdk", cache_dir=None)
    circles = {
        frozenset(back): " imports ".join((module, *back))
        for module in sorted(graph.modules)
        for imported in sorted(graph.find_modules_directly_imported_by(module) - {module})
        if (back := graph.find_shortest_chain(imported, module))
    }
    assert not circles, "\n".join(circles.values())


@pytest.fixture
def run_true(machine):
    """What the process holds at the end of `hermes run true`."""
    script = """
import gc, json, sys
from hermes_core.cli import main
try:
    main()
finally:
    print(json.dumps({"modules": list(sys.modules), "collects": gc.isenabled()}))
"""
    done = subprocess.run([sys.executable, "-c", script, "run", "true"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_running_a_command_imports_nothing_for_files_jobs_ports_or_snapshots(run_true):
    unneeded = ("hermes_sdk.files", "hermes_sdk.jobs", "hermes_sdk.ports", "hermes_sdk.snapshots", "asyncio")
    assert "hermes_core.sessions" in run_true["modules"]
    assert [name for name in run_true["modules"] if name.startswith(unneeded)] == []


def test_garbage_is_collected_again_once_a_command_has_started(run_true):
    assert run_true["collects"]
