"""`hermes backends` and `hermes status`."""

import json
import os
import re

from hermes_core.backends import BUILTINS
from hermes_core.diagnostics import backend_rows
from tests.support.machine import write
from tests.support.plugins import BY_REGISTER, directory_plugin, provider_source
from tests.support.settings import current, install_recorder


def test_backends_lists_built_ins_then_plugins_and_creates_nothing(machine, monkeypatch):
    created = install_recorder(machine, monkeypatch)
    write(machine.home / "config.yaml", "terminal: {backend: box, allowed_backends: [box, local]}")
    rows = {row["name"]: row for row in json.loads(machine.hermes("backends", "--json").stdout)}
    assert list(rows) == [*BUILTINS, "box", "crate"]
    assert [name for name, row in rows.items() if row["active"]] == ["box"]
    assert [name for name, row in rows.items() if row["allowed"]] == ["local", "box"]
    assert (rows["box"]["status"], rows["box"]["traits"]["strip_env_keys"]) == ("ready", ["BOX_TOKEN"])
    assert created() == []


def test_a_probe_that_raises_exits_hangs_or_talks_nonsense_spoils_only_its_row(machine):
    os.mkfifo(blocker := machine.root / "blocker")
    probes = {
        "raises": "raise OSError('no route')",
        "exits": "raise SystemExit(3)",
        "hangs": f"open({str(blocker)!r}).close()",
        "babbles": "return 'fine', None",
    }
    for name, body in probes.items():
        source = provider_source(name, registration=BY_REGISTER)
        directory_plugin(
            machine, name, source.replace("    def create_", f"    def probe(self): {body}\n    def create_")
        )
    rows = {row.name: row for row in backend_rows(current(), builtins=False, seconds=4)}
    blocker.write_text("")  # a call that went on hanging would keep its settings in os.environ
    assert {name: row.status for name, row in rows.items()} == dict.fromkeys(probes, "unavailable") | {
        "local": "ready"
    }
    assert "no route" in rows["raises"].detail
    assert "did not answer" in rows["hangs"].detail
    assert rows["hangs"].traits["is_remote"] is True


def test_an_unknown_configured_backend_is_shown_as_itself_and_not_as_local(machine):
    write(machine.home / "config.yaml", "terminal: {backend: gone}")
    (row,) = backend_rows(current(), builtins=False)
    assert (row.name, row.active, row.status, row.traits) == ("gone", True, "unavailable", None)


def test_status_says_who_chose_the_backend_and_lists_each_plugin_s(machine, monkeypatch):
    install_recorder(machine, monkeypatch)
    path = write(machine.managed / "config.yaml", "terminal: {backend: box}")
    directory_plugin(machine, "later", provider_source("later", registration=BY_REGISTER), enabled=False)
    shown = machine.hermes("status").stdout
    assert f"Profile: default ({machine.home})" in shown
    assert f"Backend: box, pinned by {path}, line 1" in shown
    assert re.search(r"\* +box +ready +plugin recorder", shown)
    assert re.search(r"crate +ready", shown)
    assert "Plugin later: not enabled" in shown


def test_a_backend_with_a_wrong_setting_needs_setup_and_is_still_described(machine, monkeypatch):
    install_recorder(machine, monkeypatch)
    write(machine.home / "config.yaml", "plugins: {entries: {recorder: {settings: {size: big}}}}")
    row = backend_rows(current(), builtins=False)[0]
    assert (row.status, row.description, row.traits["is_container"]) == (
        "needs_setup",
        "Runs commands on box.",
        True,
    )
    assert "size must be a whole number" in row.detail


def test_a_backend_whose_check_fails_is_not_listed_as_ready(machine):
    failing = "    def doctor_checks(self): return [(False, 'Login', 'Sign in.')]\n    def create_"
    source = provider_source("shy", registration=BY_REGISTER)
    directory_plugin(machine, "shy", source.replace("    def create_", failing))
    row = backend_rows(current(), builtins=False, seconds=120)[0]
    assert (row.name, row.status, row.detail) == ("shy", "needs_setup", "Sign in.")


def test_a_backend_that_is_not_allowed_is_not_listed_as_ready(machine):
    write(machine.home / "config.yaml", "terminal: {allowed_backends: [ssh]}")
    (row,) = backend_rows(current(), builtins=False, seconds=120)
    assert (row.status, "terminal.allowed_backends" in row.detail) == ("unavailable", True)


def test_a_missing_start_directory_fails_doctor_and_the_list_as_it_does_a_run(machine):
    write(machine.home / "config.yaml", "terminal: {cwd: /no/such/place}")
    (row,) = backend_rows(current(), builtins=False, seconds=120)
    checked, run = machine.hermes("doctor"), machine.hermes("run", "true")
    assert (row.status, checked.returncode, run.returncode) == ("needs_setup", 1, 125)
    assert row.detail in checked.stdout and "terminal.cwd" in row.detail
