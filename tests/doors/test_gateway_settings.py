import pytest

from tests.support.doors import serving
from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source

BACKENDS, BACKEND = "/api/tools/terminal/backends", "/api/tools/terminal/backend"
SHOW = 'echo "${BACKEND-host} ${A-} ${B-}"'


@pytest.fixture
def two_profiles(machine, box):
    write(machine.home / "config.yaml", "terminal: {backend: box, env_passthrough: [A, B]}")
    write(machine.home / ".env", "A=a1")
    write(machine.home / "profiles/other/config.yaml", "terminal: {env_passthrough: [A, B]}")
    write(machine.home / "profiles/other/.env", "B=b1")


def rows(gateway, **params):
    return {row["name"]: row for row in gateway.get(BACKENDS, params=params).json()["backends"]}


def test_profiles_share_nothing_and_reload_apart(two_profiles, gateway, machine):
    first, other = gateway.open(name="same"), gateway.open(name="same", profile="other")

    def seen():
        return [gateway.run(session, SHOW)["output"].split() for session in (first, other)]

    assert seen() == [["box", "a1"], ["host", "b1"]]
    write(machine.home / ".env", "B=b2")
    write(machine.home / "profiles/other/.env", "B=b3")
    outcome = gateway.post("/api/reload.env").json()
    assert ([each["id"] for each in outcome["reloaded"]], outcome["failed"]) == (["default:same"], {})
    assert seen() == [["box", "b2"], ["host", "b1"]]
    gateway.post("/api/reload.env", json={"profile": "other"})
    assert seen() == [["box", "b2"], ["host", "b3"]]
    assert [each["id"] for each in gateway.get("/api/sessions?profile=other").json()] == ["other:same"]
    for unknown in ("nosuch", "../other"):
        assert gateway.post("/api/sessions", json={"profile": unknown}).status_code == 404


def test_an_isolated_gateway_serves_only_its_launch_profile(two_profiles, machine):
    with serving(machine, "--isolated", before=["--profile", "other"]) as gateway:
        assert gateway.get("/api/profiles").json() == {"launch": "other", "profiles": ["other"]}
        assert gateway.run(gateway.open(), SHOW)["output"].split() == ["host", "b1"]
        for path in (BACKENDS, "/api/settings", "/api/doctor", "/api/sessions", "/api/approvals"):
            assert gateway.get(path, params={"profile": "default"}).status_code == 403
        for path in ("/api/sessions", "/api/reload.env"):
            assert gateway.post(path, json={"profile": "default"}).status_code == 403
        assert gateway.put(BACKEND, json={"backend": "local", "profile": "default"}).status_code == 403


def test_a_pin_made_while_it_runs_holds_for_new_sessions_and_the_picker(two_profiles, gateway, machine):
    pin = write(machine.managed / "config.yaml", "terminal: {backend: box}")
    before = (machine.home / "config.yaml").read_text()
    assert gateway.run(gateway.open(profile="other"), "echo $BACKEND")["output"] == "box\n"
    assert gateway.post("/api/sessions", json={"backend": "local"}).status_code == 403

    listed = gateway.get(BACKENDS).json()
    assert listed["pinned"] and str(pin) in listed["source"]
    refusal = gateway.put(BACKEND, json={"backend": "local"})
    assert refusal.status_code == 403 and f"managed by your administrator ({pin})" in refusal.json()["detail"]
    assert (machine.home / "config.yaml").read_text() == before


def test_a_plugin_installed_while_it_runs_can_be_chosen_and_used(gateway, machine):
    assert "late" not in rows(gateway)
    install_plugin(machine, "late", provider_source("late", description="Came late."))
    late = rows(gateway)["late"]
    assert (late["description"], late["status"], late["active"]) == ("Came late.", "ready", False)
    assert len(late["traits"]) == 6

    assert gateway.put(BACKEND, json={"backend": " Late"}).json() == {"ok": True, "backend": "late"}
    assert gateway.put(BACKEND, json={"backend": "nosuch"}).status_code == 400
    assert gateway.get(BACKENDS).json()["active"] == "late"
    assert gateway.run(gateway.open(), "echo $BACKEND")["output"] == "late\n"


@pytest.mark.slow
def test_a_slow_or_raising_probe_spoils_only_its_own_row(gateway, machine):
    for name, body in {"slow": "__import__('time').sleep(600)", "raising": "1 / 0"}.items():
        install_plugin(machine, name, f"{provider_source(name)}\nProvider.probe = lambda self: {body}\n")
    found = rows(gateway)
    assert [found[name]["status"] for name in ("slow", "raising")] == ["unavailable", "unavailable"]
    assert [found[name]["status"] for name in ("local", "box")] == ["ready", "ready"]


def test_an_unknown_backend_is_shown_as_it_is_and_runs_nothing(gateway, machine):
    write(machine.home / "config.yaml", "terminal: {backend: gone}")
    assert gateway.get(BACKENDS).json()["active"] == "gone"
    assert not rows(gateway)["local"]["active"]
    assert gateway.post("/api/sessions").json()["error"] == "PluginError"
    assert "error" in {finding["level"] for finding in gateway.get("/api/doctor").json()}


def test_a_session_passes_its_warnings_on(gateway, machine):
    write(machine.home / "config.yaml", "terminal: {backend: box, timout: 5, env_passthrough: [BOX_TOKEN]}")
    warnings = "\n".join(gateway.post("/api/sessions").json()["warnings"])
    assert "terminal.timeout" in warnings and "BOX_TOKEN" in warnings


def test_settings_come_with_their_origins_and_without_secrets(gateway, machine):
    config = write(machine.home / "config.yaml", "terminal:\n  docker_env: {API_TOKEN: canary-123456}")
    settings = gateway.get("/api/settings")
    origins = {row["key"]: row["origin"] for row in settings.json()}
    assert origins["terminal.docker_env.API_TOKEN"] == f"{config}, line 2"
    assert origins["terminal.timeout"] == "default"
    assert "canary" not in settings.text
