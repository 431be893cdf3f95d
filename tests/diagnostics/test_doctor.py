"""Doctor agrees with a run, and each problem has a remedy."""

import json
import os

import pytest

from hermes_core.config import Launch
from hermes_core.diagnostics import doctor
from tests.support.machine import write
from tests.support.plugins import BY_REGISTER, directory_plugin, provider_source
from tests.support.settings import install_recorder


def said(level, **options):
    findings = doctor(Launch.capture(), **options)
    assert all(finding.remedy for finding in findings if finding.level != "ok")
    return "\n".join(f"{f.label}: {f.detail} {f.remedy}" for f in findings if f.level == level)


def plugin(machine, name, methods="", **flags):
    source = provider_source(name, registration=BY_REGISTER, **flags)
    directory_plugin(machine, name, source.replace("    def create_", f"{methods}\n    def create_"))


def test_a_fresh_machine_is_healthy(machine):
    result = machine.hermes("doctor", "--json")
    assert result.returncode == 0
    assert {finding["level"] for finding in json.loads(result.stdout)} == {"ok"}


def test_only_live_creates_a_sandbox_and_it_says_where_the_command_ran(machine, monkeypatch):
    created = install_recorder(machine, monkeypatch)
    write(machine.home / "config.yaml", "terminal: {backend: crate}")
    assert (said("error"), created()) == ("", [])
    assert f"It ran on crate: host {os.uname().nodename}" in said("ok", live=True)
    assert len(created()) == 1


def test_it_counts_the_pins_and_warns_of_what_weakens_them(machine):
    write(machine.managed / "config.yaml", "terminal:\n  timeout: 5\n  cwd: ${HOME}")
    write(machine.managed / ".env", "DAYTONA_API_KEY=canary-1\nREGION=eu")
    assert f"{machine.managed}: 2 pinned keys, 2 variables" in said("ok")
    warnings = said("warning")
    assert "only advisory" in warnings
    assert "every user can read: DAYTONA_API_KEY Move" in warnings
    assert "refers to HOME" in warnings
    assert "canary" not in warnings


def test_an_ordinary_user_is_told_of_a_directory_they_can_write(machine, monkeypatch):
    write(machine.managed / "config.yaml", "terminal: {timeout: 5}")
    monkeypatch.setattr(os, "geteuid", lambda: 1234)
    assert f"{machine.managed} is writable" in said("warning")


def test_shadowed_and_unknown_settings_are_warnings(machine):
    env = write(machine.home / ".env", "TERMINAL_ENV=ssh\nTERMINAL_TIMEOUT=77")
    config = write(machine.home / "config.yaml", "terminal:\n  backend: local\n  colour: red")
    warnings = said("warning")
    assert f"TERMINAL_ENV in {env}, line 1 is shadowed by {config}, line 2" in warnings
    assert "terminal.colour is not a setting" in warnings
    assert ("TIMEOUT" in warnings, said("error")) == (False, "")


@pytest.mark.parametrize(
    ("directory", "text", "cause"),
    [
        ("home", "x: [1,", "not valid YAML"),
        ("home", "terminal: {backend: nosuch}", "no backend called 'nosuch'"),
        ("managed", "x: [1,", "not valid YAML"),
        ("managed", "terminal: {bakend: docker}", "Did you mean terminal.backend"),
        ("managed", "terminal: {allowed_backends: [ssh]}", "not allowed"),
        (
            "home",
            "terminal: {backend: box}\nplugins: {entries: {recorder: {settings: {size: x}}}}",
            "whole number",
        ),
    ],
)
def test_it_fails_when_commands_could_not_run_as_configured(machine, monkeypatch, directory, text, cause):
    install_recorder(machine, monkeypatch)
    write(getattr(machine, directory) / "config.yaml", text)
    assert said("error").count(cause) == 1


@pytest.mark.parametrize("host", ["right", "wrong"])
def test_doctor_and_run_agree_because_they_probe_with_the_same_settings(machine, host):
    write(machine.home / "config.yaml", f"terminal: {{backend: far, ssh_host: {host}}}")
    probe = "    def is_available(self): return self.scope.terminal['ssh_host'] == 'right'"
    plugin(machine, "far", probe, is_container=True)
    checked, run = machine.hermes("doctor"), machine.hermes("run", "true")
    assert (checked.returncode, run.returncode) == ((0, 0) if host == "right" else (1, 125))
    assert ("far is not set up" in checked.stdout) == ("far is not set up" in run.stderr) == (host == "wrong")


def test_passing_a_backend_s_credential_through_is_reported_as_having_no_effect(machine):
    write(machine.home / "config.yaml", "terminal: {env_passthrough: [MODAL_TOKEN_ID, MINE]}")
    assert "names MODAL_TOKEN_ID, a backend's credential" in said("warning")
    assert "MINE" not in said("warning")


def test_a_command_that_ran_outweighs_a_failing_check(machine):
    write(machine.home / "config.yaml", "terminal: {backend: shy}")
    plugin(
        machine, "shy", "    def doctor_checks(self): return [(False, 'GPU', 'Buy one.')]", is_container=True
    )
    assert "GPU Buy one." in said("error")
    assert said("error", live=True) == ""


def test_each_plugin_s_trouble_is_a_warning_of_its_own(machine):
    write(machine.home / ".env", "LEAKY_TOKEN=canary-123456")
    plugin(machine, "bare")
    plugin(machine, "odd", is_container="yes")
    leak = "    def doctor_checks(self): raise OSError(self.scope.secret('LEAKY_TOKEN'))"
    plugin(machine, "leaky", leak, is_container=True, strip_env_keys={"LEAKY_TOKEN"})
    directory_plugin(machine, "broken", "import nosuch")
    directory_plugin(machine, "idle", "def register(ctx): ctx.register_command('hi', print)")
    warnings = said("warning")
    assert "Backend bare: It skips approvals only because it declares no flags" in warnings
    assert "Backend odd: The flag is_container" in warnings
    assert "Backend leaky: doctor_checks(): OSError: ****" in warnings
    assert "Plugin broken: Failed: ModuleNotFoundError" in warnings
    assert "Plugin idle: Failed: It loaded, but registered no backend" in warnings
    assert "Plugin idle: Only Hermes Agent provides" in warnings
    assert (warnings.count("skips approvals"), "canary" in warnings, said("error")) == (1, False, "")
