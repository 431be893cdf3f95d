import json
import os

import pytest
import yaml

from hermes_core import ConfigError, Unsupported, open_session
from hermes_core.config import Launch, PinnedError, resolve
from tests.support.agent_plugins import agent_plugin
from tests.support.machine import write
from tests.support.plugins import install_plugin, provider_source

CALL = "def call(self, function): return function()"
MENTIONS = "os.getenv('BOX_REGION')"


def test_getenv_gives_the_resolved_values_during_a_call_only(machine, catalog, monkeypatch):
    monkeypatch.setenv("TERMINAL_TIMEOUT", "5")
    write(machine.home / ".env", "BOX_TOKEN=secret\nBOX_REGION=north\nMODEL_KEY=other\n")
    write(machine.home / "config.yaml", "terminal: {timeout: 7, container_persistent: false}")
    agent_plugin(machine, provider=CALL, register=MENTIONS)
    provider = catalog().provider("box")

    seen = provider.call(lambda: dict(os.environ))
    names = ["BOX_TOKEN", "BOX_REGION", "MODEL_KEY", "TERMINAL_TIMEOUT", "TERMINAL_CONTAINER_PERSISTENT"]
    assert [seen.get(name) for name in names] == ["secret", "north", None, "7", "false"]
    assert [os.getenv(name) for name in names] == [None, None, None, "5", None]

    (machine.home / "config.yaml").unlink()
    assert provider.call(lambda: resolve(Launch.capture()).get("terminal.timeout")) == 5


def test_a_value_that_was_carried_counts_when_the_program_sets_it_later(machine, monkeypatch):
    agent_plugin(machine)
    with open_session(backend="box") as session:
        session.run("true")
    monkeypatch.setenv("TERMINAL_ENV", "box")
    with open_session() as session:
        assert session.backend == "box"


def test_a_command_sees_nothing_that_was_carried(machine, monkeypatch):
    monkeypatch.setenv("DAYTONA_API_KEY", "of another backend")
    write(machine.home / ".env", "BOX_TOKEN=secret\nBOX_REGION=north\n")
    agent_plugin(machine, register=MENTIONS)
    with open_session(backend="box") as session:
        output = session.run("env | cut -d= -f1; cat ~/hermes-snap-*").output
    assert "PATH" in output
    assert [name for name in ("BOX_TOKEN", "BOX_REGION", "TERMINAL_ENV", "DAYTONA") if name in output] == []


def test_two_profiles_never_see_each_others_secret(machine, catalog):
    reads = """
        def token(self):
            from agent.secret_scope import get_secret
            return get_secret("BOX_TOKEN"), os.getenv("BOX_TOKEN")
    """
    for name in ("one", "two"):
        home = write(machine.home / "profiles" / name / ".env", f"BOX_TOKEN=of {name}\n").parent
        agent_plugin(machine, provider=f"{reads}\n        {CALL}", home=home)
    one = catalog(profile="one").provider("box")
    assert one.token() == ("of one", "of one")
    assert one.call(lambda: catalog(profile="two").provider("box").token()) == ("of two", None)
    assert one.token() == ("of one", None)


def test_ctx_reads_and_writes_settings_and_state(machine):
    write(
        machine.home / "config.yaml", "plugins: {entries: {box: {config: {old: 1}, settings: {a: {b: 2}}}}}"
    )
    register = """
        assert (ctx.plugin_id, ctx.manifest.version, ctx.profile_name) == ("box", "1.0", "default")
        assert [ctx.get_config(key, 0) for key in ("old", "a.b", "absent")] == [1, 2, 0]
        ctx.set_config("region", "north")
        assert ctx.get_config("region") == "north"
        ctx.state.set("loads", ctx.state.get("loads", 0) + 1)
        ctx.on_unload(lambda: ctx.state.set("unloaded", True))
    """
    agent_plugin(machine, register=register)
    for _ in range(2):
        assert json.loads(machine.hermes("plugins", "show", "box", "--json").stdout)["error"] is None
    [state] = machine.home.glob("plugin-data/agent-plugin-box-*/state.json")
    assert json.loads(state.read_text()) == {"loads": 2, "unloaded": True}
    assert machine.hermes("config", "get", "plugins.entries.box.settings.region").stdout == "north\n"


def test_save_config_writes_only_the_change_and_respects_pins(machine, catalog):
    write(machine.managed / "config.yaml", "terminal: {timeout: 9}")
    write(machine.home / "config.yaml", "model: x\nterminal: {container_cpu: 2}\n")
    edits = """
        def edit(self, **changes):
            from hermes_cli.config import load_config, save_config
            config = load_config()
            config["terminal"].update(changes)
            save_config(config)
    """
    agent_plugin(machine, provider=edits)
    provider = catalog().provider("box")
    provider.edit(container_memory=256, container_cpu=None)
    saved = yaml.safe_load((machine.home / "config.yaml").read_text())
    assert saved == {"model": "x", "terminal": {"container_memory": 256}, "plugins": {"enabled": ["box"]}}
    with pytest.raises(PinnedError):
        provider.edit(timeout=1)


def test_a_token_that_register_keeps_is_read_again_when_it_changes(machine, catalog):
    agent_plugin(machine, register="Provider.token = os.getenv('BOX_TOKEN')")
    for token in ("first", "rotated"):
        write(machine.home / ".env", f"BOX_TOKEN={token}\n")
        assert catalog().provider("box").token == token


def test_a_second_profile_is_told_that_getenv_is_not_its_own(machine, catalog):
    home = write(machine.home / "profiles" / "two" / ".env", "BOX_TOKEN=secret\n").parent
    agent_plugin(machine, home=home)
    catalog()
    told = []
    with open_session(backend="box", profile="two", notify=told.append) as session:
        assert session.run("echo hi").output == "hi\n"
    assert any("os.getenv" in message for message in told)


def test_the_paths_to_hide_follow_links_and_the_profile(machine, catalog):
    hidden = """
        def hidden(self, home):
            from agent import file_safety as safety
            paths = [*safety.build_write_denied_paths(home), *safety.build_write_denied_prefixes(home)]
            return paths, safety._hermes_home_path(), safety._hermes_root_path()
    """
    home = machine.home / "profiles" / "one"
    agent_plugin(machine, provider=hidden, home=home)
    (machine.user_home / ".ssh").symlink_to(machine.work)
    paths, *homes = catalog(profile="one").provider("box").hidden(str(machine.user_home))
    assert homes == [home, machine.home]
    assert {f"{machine.work}/", f"{machine.user_home}/.netrc", f"{home}/.env", f"{machine.home}/.env"} <= {
        *paths
    }


def test_a_plugin_that_forwards_variables_itself_gets_no_backends_credential(machine, catalog):
    forward = """
        def forward(self, names):
            from tools.environments.remote_common import resolve_passthrough_env
            return resolve_passthrough_env(names)
    """
    secrets = {"BOX_TOKEN", "DAYTONA_API_KEY", "HERMES_SERVER_TOKEN"}
    write(machine.home / ".env", "".join(f"{name}=of {name}\n" for name in ("A", "B", "C", *secrets)))
    write(machine.home / "config.yaml", "terminal: {env_passthrough: [A, BOX_TOKEN]}")
    agent_plugin(machine, provider=forward)
    values, unset = catalog().provider("box").forward(["B", "ABSENT", *secrets])
    assert (values, unset) == ({"A": "of A", "B": "of B"}, {"ABSENT", *secrets})


OWN_KEYS = """
    def own(self):
        from hermes_cli.config import load_config
        return {key: value for key, value in load_config()["terminal"].items() if key.startswith("box")}

    def remember(self):
        from hermes_cli.config import load_config, save_config
        settings = load_config()
        settings["terminal"]["box_seen"] = True
        save_config(settings)
"""


def test_a_plugins_own_terminal_keys_are_saved_shown_and_read(machine, catalog):
    agent_plugin(machine, name="vendor-sandbox", provider=OWN_KEYS)
    keys = {"box.daily_budget": "5", "box_container": "my-box", "box_container_memory": "64"}
    for key, value in keys.items():
        done = machine.hermes("config", "set", f"terminal.{key}", value)
        assert done.returncode == 0 and "left to the plugin vendor-sandbox" in done.stderr, done.stderr
    provider = catalog().provider("box")
    provider.remember()
    assert provider.own() == {
        "box": {"daily_budget": 5},
        "box_container": "my-box",
        "box_container_memory": 64,
        "box_seen": True,
    }
    checked, shown = machine.hermes("config", "check"), machine.hermes("config")
    assert "Nothing is wrong" in checked.stdout and "terminal.box.daily_budget" in shown.stdout
    assert shown.stderr == ""


@pytest.mark.parametrize("key", ["boxes", "crate.cap", "docker_nonsense", "docker.image", "native_region"])
def test_a_terminal_key_that_no_plugin_reads_is_still_refused(machine, key):
    agent_plugin(machine)
    install_plugin(
        machine, "native", provider_source("native"), {"config_schema": {"region": {"type": "str"}}}
    )
    done = machine.hermes("config", "set", f"terminal.{key}", "5")
    assert done.returncode == 1 and "is not a setting" in done.stderr


def test_a_plugins_own_terminal_key_can_be_chosen_for_one_session(machine):
    write(machine.home / "config.yaml", "terminal: {box_container: configured}\n")
    agent_plugin(
        machine, provider=OWN_KEYS + "\n    env_description = property(lambda self: str(self.own()))"
    )
    chosen, warnings = {"terminal.box_container": "chosen"}, []
    with open_session("box", settings=chosen, notify=warnings.append) as session:
        session.reload()
        assert "{'box_container': 'chosen'}" in session.prompt_hints()
    assert warnings == []

    with pytest.raises(Unsupported, match=r"local backend does not use terminal\.box_container"):
        open_session("local", settings=chosen)
    with pytest.raises(ConfigError, match=r"terminal\.crate\.cap is not a setting"):
        open_session("box", settings={"terminal.crate.cap": 5})


def test_the_overlay_does_not_call_a_plugins_own_terminal_key_idle(machine):
    agent_plugin(
        machine, provider=OWN_KEYS + "\n    env_description = property(lambda self: str(self.own()))"
    )
    warnings = []
    with open_session("box", overlay={"terminal.box_container": "given"}, notify=warnings.append) as session:
        assert "{'box_container': 'given'}" in session.prompt_hints()
    assert "no effect unless a plugin reads it" in warnings[0]


def test_the_agents_spelling_of_setup_works(machine):
    agent_plugin(machine)
    assert machine.hermes("setup", "terminal", "--backend", "box", "--non-interactive").returncode == 0
    assert machine.hermes("config", "get", "terminal.backend").stdout == "box\n"
    other = machine.hermes("setup", "model")
    assert other.returncode == 2 and "terminal" in other.stderr
