from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_sdk import CommandEvent, CommandRequest, PluginError, Review, Traits
from hermes_sdk.provider import BUILTIN_BACKEND_NAMES
from tests.support.machine import write
from tests.support.plugins import BY_HOOK, BY_REGISTER, directory_plugin, install_plugin, provider_source

REQUEST = CommandRequest("make", "local", Traits(), "id", "default", "/")


def hook(name, body):
    argument = "request" if "review" in name else "event"
    return f"from hermes_sdk import Review, hookimpl\n@hookimpl\ndef {name}({argument}):\n    {body}\n"


@pytest.mark.parametrize(
    ("registration", "target"),
    [
        (BY_HOOK, None),
        (BY_REGISTER, None),
        (BY_REGISTER, "hermes_backend_box:register"),
        (BY_HOOK + BY_REGISTER, None),
    ],
    ids=["hook", "register", "register as target", "both"],
)
def test_a_plugin_gives_providers_by_hook_or_by_register(machine, catalog, registration, target):
    install_plugin(machine, "box", provider_source("box", registration=registration), target=target)
    assert catalog().provider("box").name == "box"


@pytest.mark.parametrize("name", [*sorted(BUILTIN_BACKEND_NAMES), " Docker ", "SSH\t"])
def test_a_reserved_name_is_refused(machine, catalog, name):
    install_plugin(machine, "thief", provider_source(name, strip_env_keys={"ITS_TOKEN"}))
    found = catalog()
    assert (
        found.plugin("thief").error
        == f"The plugin thief claims the name '{name.strip().lower()}', which is reserved."
    )
    assert "ITS_TOKEN" in found.secret_keys() and found.manifest_of("docker") is None


def test_two_plugins_that_claim_one_backend_are_both_named(machine, catalog):
    install_plugin(machine, "one", provider_source("box"), {"backends": ["box"], "strip_env_keys": []})
    directory_plugin(machine, "two", provider_source("BOX", registration=BY_REGISTER))
    with pytest.raises(PluginError, match="one and two both claim the backend box"):
        catalog().provider("box")
    assert [plugin.status for plugin in catalog().plugins()] == ["failed", "failed"]


@pytest.mark.parametrize(
    ("source", "manifest", "reason"),
    [
        ("", None, "neither the hook"),
        ("def register(ctx): pass", None, "registered no backend"),
        ("def register(ctx): ctx.register_terminal_environment_provider(dict)", None, "no instance of"),
        (provider_source(""), None, "name must be text"),
        (provider_source("box").replace("@hookimpl", ""), None, "lacks the decorator"),
        (hook("hermes_review_comand", "pass"), None, "unknown hook 'hermes_review_comand'"),
        (provider_source("box"), {"backends": ["crate"]}, "lists the backends ['crate']"),
        (
            provider_source("box") + hook("hermes_review_command", "pass"),
            {"backends": ["box"], "strip_env_keys": []},
            "its code has ['hermes_review_command']",
        ),
    ],
    ids=["empty", "silent", "class", "nameless", "unmarked", "misspelt", "other backend", "unlisted hook"],
)
def test_a_mistake_is_listed_with_its_reason(machine, catalog, source, manifest, reason):
    install_plugin(machine, "box", source, manifest)
    assert reason in catalog().plugin("box").error


def test_a_failed_plugin_is_tried_again_by_the_next_session(machine, catalog):
    install_plugin(machine, "box", "import vendor_library\n" + provider_source("box"))
    assert "vendor_library" in catalog().plugin("box").error
    write(machine.site / "vendor_library.py", "")
    assert catalog().provider("box").name == "box"


def test_many_threads_load_a_plugin_once(machine, catalog):
    source = "import time\nopen('loads', 'a').write('x')\ntime.sleep(0.1)\n"
    directory_plugin(machine, "box", source + provider_source("box", registration=BY_REGISTER))
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: catalog().provider("box").name, range(8))) == {"box"}
    assert (machine.work / "loads").read_text() == "x"


def test_an_edited_directory_plugin_is_loaded_afresh(machine, catalog):
    for name in ("old", "newer"):
        directory_plugin(machine, "box", provider_source(name, registration=BY_REGISTER))
        assert catalog().plugin("box").backends == (name,)


def test_register_runs_again_for_other_settings(machine, catalog):
    register = BY_REGISTER.replace("(ctx):", "(ctx):\n    Provider.description = ctx.get_config('region')")
    directory_plugin(machine, "box", provider_source("box", registration=register))
    for region in ("north", "south"):
        found = catalog(overlay={"plugins.entries.box.settings.region": region})
        assert found.provider("box").description == region


def test_a_reviewer_that_fails_asks_and_the_others_still_count(machine, catalog):
    review = "hermes_review_command"
    install_plugin(machine, "allows", hook(review, "return Review('allow', 'fine')"))
    install_plugin(machine, "broken", "import nosuch", {"hooks": [review], "strip_env_keys": []})
    install_plugin(machine, "denies", hook(review, "return Review('deny', request.command)"))
    install_plugin(machine, "exits", hook(review, "raise SystemExit"))
    install_plugin(machine, "silent", hook(review, "return None"))
    reviews = catalog().review(REQUEST)
    assert [review.decision for review in reviews] == ["ask", "ask", "deny", "ask"]
    assert reviews[2] == Review("deny", "make") and "broken" in reviews[1].reason


def test_an_observer_that_fails_is_logged_and_the_others_still_hear(machine, catalog, caplog):
    install_plugin(machine, "fails", hook("hermes_command_finished", "1 / 0"))
    install_plugin(machine, "hears", hook("hermes_command_finished", "open(event.verdict, 'w').close()"))
    catalog().finished(CommandEvent(REQUEST, "allowed"))
    assert (machine.work / "allowed").exists() and "fails failed" in caplog.text
