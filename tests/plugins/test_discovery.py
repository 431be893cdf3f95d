import json
import os
import shutil
import sys

import pytest

from hermes_core.plugins import index
from hermes_sdk import PluginError
from tests.support.machine import write
from tests.support.plugins import (
    AGENT,
    BY_REGISTER,
    directory_plugin,
    enable,
    install_plugin,
    provider_source,
)


def described(name, **more):
    return {"name": name, "backends": [name], "strip_env_keys": [f"{name.upper()}_TOKEN"], **more}


def states(catalog):
    return {plugin.name: plugin.status for plugin in catalog.plugins()}


@pytest.fixture
def trusting_index(monkeypatch):
    """Lets the index keep files that were written a moment ago, as it does older ones."""
    monkeypatch.setattr(index, "SETTLE_SECONDS", -1)


def test_a_described_plugin_is_imported_only_when_selected(machine, catalog):
    install_plugin(machine, "box", provider_source("box", strip_env_keys={"IN_CODE"}), described("box"))
    found = catalog()
    assert "box" in found.backend_names() and "BOX_TOKEN" in found.secret_keys()
    assert not found.has_reviewers and "hermes_backend_box" not in sys.modules

    assert found.provider(" Box ").name == "box"
    assert {"BOX_TOKEN", "IN_CODE"} <= found.secret_keys()


def test_a_plugin_whose_manifest_lists_no_credentials_is_loaded_to_find_them(machine, catalog):
    install_plugin(machine, "box", provider_source("box", strip_env_keys={"IN_CODE"}), {"backends": ["box"]})
    assert "IN_CODE" in catalog().secret_keys()


def test_a_broken_manifest_fails_the_plugin_and_still_hides_its_credentials(machine, catalog):
    install_plugin(machine, "box", provider_source("box", strip_env_keys={"IN_CODE"}), "backends: [box")
    assert "IN_CODE" in catalog().secret_keys()
    with pytest.raises(PluginError, match=r"box failed to load.*plugin\.yaml"):
        catalog().provider("box")


def test_disabled_beats_enabled_and_its_credentials_stay_hidden(machine, catalog):
    write(machine.home / "config.yaml", "plugins: {enabled: [box], disabled: [box]}")
    install_plugin(machine, "box", provider_source("box"), described("box"))
    assert states(catalog()) == {"box": "disabled"} and "BOX_TOKEN" in catalog().secret_keys()
    with pytest.raises(PluginError, match="which is disabled"):
        catalog().provider("box")
    assert "hermes_backend_box" not in sys.modules


def test_a_directory_plugin_runs_no_code_until_it_is_enabled(machine, catalog):
    source = "open('ran', 'w').close()\n" + provider_source("box", registration=BY_REGISTER)
    directory_plugin(machine, "box-sandbox", source, enabled=False)
    assert states(catalog()) == {"box-sandbox": "not enabled"}
    with pytest.raises(PluginError, match="hermes plugins enable box-sandbox"):
        catalog().provider("box")
    assert not os.path.exists("ran")

    enable(machine.home, "box-sandbox")
    assert catalog().provider("box").name == "box"


@pytest.mark.parametrize("listed_as", ["sandboxes/box", "box"])
def test_a_nested_plugin_is_enabled_by_its_key_or_its_name(machine, catalog, listed_as):
    directory_plugin(
        machine, "sandboxes/box", provider_source("box", registration=BY_REGISTER), enabled=False
    )
    enable(machine.home, listed_as)
    assert states(catalog()) == {"sandboxes/box": "enabled"}


def test_one_plugin_found_three_times_loads_once(machine, catalog):
    source = "open('loads', 'a').write('x')\n" + provider_source("box", registration=BY_REGISTER)
    install_plugin(machine, "box", source)
    install_plugin(machine, "box", source, group=AGENT, module="box_for_the_agent")
    directory_plugin(machine, "box", source)
    [plugin] = catalog().plugins()
    assert (plugin.source, plugin.status, len(plugin.notes)) == ("pip", "enabled", 2)
    assert catalog().provider("box") and (machine.work / "loads").read_text() == "x"


def test_a_directory_hides_the_agents_entry_point_of_the_same_name(machine, catalog):
    install_plugin(machine, "box", "raise SystemExit", group=AGENT)
    directory_plugin(machine, "box", provider_source("box", registration=BY_REGISTER))
    assert [(plugin.source, plugin.status) for plugin in catalog().plugins()] == [("directory", "enabled")]


def test_two_distributions_cannot_share_a_plugin_name(machine, catalog):
    for module in ("first", "second"):
        install_plugin(machine, "box", provider_source("box"), described("box"), module=module)
    with pytest.raises(PluginError, match="first and second are both called box"):
        catalog().provider("box")


def test_a_damaged_distribution_spoils_only_itself(machine, catalog):
    install_plugin(machine, "box", provider_source("box"))
    write(
        machine.site / "bad-1.dist-info" / "entry_points.txt", "[hermes_terminal.plugins]\nno equals sign\n"
    )
    assert states(catalog()) == {"bad": "failed", "box": "enabled"}


@pytest.mark.parametrize(
    ("kind", "call"),
    [("standalone", "register_tool"), ("backend", "register_image_gen_provider"), ("platform", "other")],
)
def test_the_agents_other_plugins_are_left_alone(machine, catalog, kind, call):
    source = f"open('ran', 'w').close()\ndef register(ctx): ctx.{call}()\n"
    directory_plugin(machine, "other", source, {"kind": kind})
    found = catalog()
    found.secret_keys()
    assert (states(found), found.warnings, os.path.exists("ran")) == ({"other": "ignored"}, (), False)


def test_a_backend_is_found_whatever_kind_its_manifest_gives(machine, catalog):
    directory_plugin(machine, "box", provider_source("box", registration=BY_REGISTER), {"kind": "standalone"})
    assert catalog().provider("box").name == "box"


@pytest.mark.usefixtures("trusting_index")
def test_the_index_hides_no_install_edit_or_removal(machine, catalog):
    assert catalog().manifests() == {}
    package = install_plugin(machine, "box", provider_source("box"), described("box"))
    assert "BOX_TOKEN" in catalog().secret_keys()

    manifest = package / "plugin.yaml"
    before = manifest.stat()
    write(package / "new", manifest.read_text().replace("BOX_TOKEN", "NEW_TOKEN")).replace(manifest)
    os.utime(manifest, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "NEW_TOKEN" in catalog().secret_keys()

    shutil.rmtree(machine.site / "hermes_backend_box-1.0.dist-info")
    assert catalog().manifests() == {}


@pytest.mark.usefixtures("trusting_index")
def test_an_install_that_was_seen_half_done_is_seen_whole_later(machine, catalog):
    (machine.site / "hermes_backend_box-1.0.dist-info").mkdir()
    (machine.site / "hermes_backend_box").mkdir()
    assert catalog().manifests() == {}
    install_plugin(machine, "box", provider_source("box"), described("box"))
    assert "BOX_TOKEN" in catalog().secret_keys()


@pytest.mark.slow
@pytest.mark.usefixtures("trusting_index")
def test_a_second_process_needs_no_parser_and_survives_a_damaged_index(machine, catalog):
    install_plugin(machine, "box", provider_source("box"), described("box"))
    catalog()
    file = machine.home / "terminal" / "plugin-index.json"
    assert json.loads(file.read_text())["version"] == index.VERSION

    result = machine.hermes("plugins", "show", "box", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "BOX_TOKEN" in result.stdout and "hermes_sdk._yaml" not in result.stderr

    file.write_text('{"version": 1, "entries": [')
    result = machine.hermes("plugins", "show", "box", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "BOX_TOKEN" in result.stdout and "hermes_sdk._yaml" in result.stderr
