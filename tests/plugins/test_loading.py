import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_core.backends import BUILTINS
from hermes_core.plugins.hooks import Hooks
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


@pytest.mark.parametrize("name", BUILTINS)
def test_a_built_in_is_a_pluggy_plugin_like_any_other(catalog, name):
    [provider] = Hooks(name, BUILTINS[name]).providers()
    assert provider.name == name and type(catalog().provider(name)) is type(provider)


def test_a_command_on_a_built_in_imports_neither_pluggy_nor_another_backend(machine):
    done = machine.hermes("run", "true", env={"PYTHONVERBOSE": "1"})
    imported = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    modules = {builtin.target.partition(":")[0] for builtin in BUILTINS.values()}
    assert imported & {"pluggy", *modules} == {"hermes_core.backends.local"}


def test_tryfirst_and_trylast_order_the_hooks_of_different_plugins(machine, catalog):
    for name, option in {"a": "trylast=True", "b": "", "c": "tryfirst=True"}.items():
        source = hook("hermes_review_command", f"return Review('ask', {name!r})")
        source += hook("hermes_command_finished", f"with open('heard', 'a') as file: file.write({name!r})")
        install_plugin(machine, name, source.replace("@hookimpl", f"@hookimpl({option})"))
    assert [review.reason for review in catalog().review(REQUEST)] == ["c", "b", "a"]
    catalog().finished(CommandEvent(REQUEST, "allowed"))
    assert (machine.work / "heard").read_text() == "cba"


@pytest.mark.parametrize("option", ["wrapper", "hookwrapper"])
def test_a_wrapper_is_refused_and_cannot_lift_anothers_denial(machine, catalog, option):
    review = "hermes_review_command"
    wrapper = hook(review, "yield; return []").replace("@hookimpl", f"@hookimpl({option}=True)")
    install_plugin(machine, "wraps", wrapper, {"hooks": [review], "strip_env_keys": []})
    install_plugin(machine, "denies", hook(review, "return Review('deny', 'no')"))
    assert "hermes_review_command is a wrapper" in catalog().plugin("wraps").error
    assert [review.decision for review in catalog().review(REQUEST)] == ["deny", "ask"]


def test_one_hook_cannot_be_both_first_and_last(machine, catalog):
    late = "@hookimpl(specname='hermes_command_finished', trylast=True)\ndef late(event): pass\n"
    install_plugin(machine, "box", hook("hermes_command_finished", "pass") + late)
    assert "Mark them all alike" in catalog().plugin("box").error
