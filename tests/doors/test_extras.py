import json

import pytest

from hermes_sdk.host import install_command
from tests.support.machine import write


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "extra", "package"), [("serve", "server", "fastapi"), ("mcp", "mcp", "mcp")]
)
def test_a_missing_extra_gives_the_command_that_installs_it(machine, command, extra, package):
    write(machine.site / "sitecustomize.py", f"import sys; sys.modules[{package!r}] = None")
    done = machine.hermes(command)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert f"hint: Install it: {install_command(extra)}" in done.stderr
    assert machine.hermes(command, "--help").returncode == 0


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        ({"url": "file:///my%20clone", "dir_info": {"editable": True}}, "-e '/my clone[mcp]'"),
        ({"url": "file:///a.whl", "archive_info": {}}, " '/a.whl[mcp]'"),
        (
            {"url": "https://git.test/h", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "'hermes-terminal[mcp] @ git+https://git.test/h@abc'",
        ),
        ({}, '".[mcp]" (in a clone of hermes-terminal)'),
    ],
)
def test_the_command_names_the_source_of_this_installation(machine, monkeypatch, source, ending):
    record = machine.site / "hermes_terminal-0.1.0.dist-info"
    write(record / "METADATA", "Name: hermes-terminal\nVersion: 0.1.0")
    write(record / "direct_url.json", json.dumps(source))
    monkeypatch.syspath_prepend(machine.site)
    assert install_command("mcp").endswith(ending)
