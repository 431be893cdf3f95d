"""config.yaml and plugin.yaml share one reader, and the core and Hermes Agent one check of settings."""

import codecs
import datetime
import os
import subprocess
import sys

import pytest

from hermes_core.config import Launch, resolve, set_value, set_variable
from hermes_sdk import ConfigError, PluginError
from hermes_sdk.manifest import Manifest, SettingSpec
from tests.support.machine import REPO
from tests.support.settings import current


def as_config(machine, text):
    (machine.home / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return current().get("x")


def as_manifest(machine, text):
    (machine.work / "plugin.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Manifest.read(machine.work / "plugin.yaml").raw["x"]


ALIKE = {
    "a key repeated with the same value": ("x: [a]\nx: [a]", ["a"]),
    "two merges": ("a: &a {p: 1}\nb: &b {q: 2}\nx:\n  <<: *a\n  <<: *b", {"p": 1, "q": 2}),
    "a quoted merge key": ("x: {'<<': a}", {"<<": "a"}),
    "a null key": ("x: {~: a}", {"null": "a"}),
    "Windows punctuation read as Latin-1": ("x: a # \x93b\x94", "a"),
    "300 KB": ("#" * 300_000 + "\nx: a", "a"),
    "30,000 values": ("x: [" + "a, " * 30_000 + "]", ["a"] * 30_000),
    "UTF-32": ("x: é".encode("utf-32"), "é"),
    "UTF-16 without a mark": ("x: é".encode("utf-16-be"), "é"),
    "two marks": (codecs.BOM_UTF8 * 2 + b"x: a", "a"),
    "a comment in Shift JIS": ("x: a # 設定、".encode("shift_jis"), "a"),
}


@pytest.mark.slow
@pytest.mark.parametrize("read", [as_config, as_manifest])
@pytest.mark.parametrize(("text", "value"), ALIKE.values(), ids=ALIKE)
def test_both_files_read_alike(machine, read, text, value):
    assert read(machine, text) == value


@pytest.mark.parametrize("read", [as_config, as_manifest])
@pytest.mark.parametrize(
    ("text", "cause"),
    [("x: " + "[" * 40 + "]" * 40, "limit of 32 levels"), ("```yaml\nx: a\n```", "Markdown fence")],
    ids=["deep", "fence"],
)
def test_both_files_are_refused_alike(machine, read, text, cause):
    with pytest.raises((ConfigError, PluginError), match=cause):
        read(machine, text)


@pytest.mark.parametrize(
    ("text", "value"),
    [("x: !!python/tuple [a]", ["a"]), ("x: {default:, b: c}", {"default": None, "b": "c"})],
)
def test_a_manifest_which_its_user_cannot_repair_is_read_more_leniently(machine, text, value):
    assert as_manifest(machine, text) == value


def test_a_manifest_keeps_the_spelling_of_what_has_no_type_yet(machine):
    assert as_manifest(machine, "x: [on, 1.10, +1, true, 1.5, '1']") == ["on", "1.10", "+1", True, 1.5, "1"]


def test_a_manifest_that_is_a_pipe_is_refused_and_not_waited_for(machine):
    os.mkfifo(machine.work / "plugin.yaml")
    with pytest.raises(PluginError, match="not a regular file"):
        Manifest.read(machine.work / "plugin.yaml")


@pytest.mark.parametrize("value", ["é", "£5", "pä§§wörd€", "±×÷", "Ã©", "→★", "中"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_short_file_is_not_taken_for_another_encoding(machine, value, encoding):
    (machine.home / ".env").write_bytes(f"K={value}".encode(encoding))
    assert current().variable("K").value == value


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF8 * 2, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
        (b"", "utf-16-le"),
        (b"", "utf-16-be"),
        (b"", "cp1252"),
        (codecs.BOM_UTF8, "cp1252"),
        (b"", "shift_jis"),
    ],
)
def test_a_write_changes_no_byte_but_those_of_its_value(machine, mark, encoding):
    def saved(number):
        lines = {"config.yaml": f"x: {number}", ".env": f"X={number}"}
        return {name: mark + f"# “§”…\r\n{line}\r\n".encode(encoding) for name, line in lines.items()}

    for name, data in saved(1).items():
        (machine.home / name).write_bytes(data)
    set_value(current(), "x", 2)
    set_variable(current(), "X", "2")
    assert {name: (machine.home / name).read_bytes() for name in saved(2)} == saved(2)


def test_a_file_in_a_code_page_is_given_no_value_that_would_have_to_be_guessed(machine):
    (machine.home / ".env").write_bytes(b"# caf\xe9\n")
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        set_variable(current(), "X", "é")
    assert (machine.home / ".env").read_bytes() == b"# caf\xe9\n"


def test_a_manifest_in_windows_1252_keeps_its_letters(machine):
    assert as_manifest(machine, "x:\xa0“Größe” 5\xa0€".encode("cp1252")) == "“Größe” 5 €"


def test_a_file_cut_in_the_middle_of_a_character_is_refused(machine):
    with pytest.raises(ConfigError, match="line 2: the encoding"):
        as_config(machine, "x: a\ny: b".encode("utf-16")[:-1])


def in_the_core(spec, value):
    scope = resolve(Launch.capture(overlay={"plugins.entries.box.settings.size": value}))
    return scope.plugin_settings("box", {"size": spec})["size"]


def in_the_agent(spec, value):
    return spec.check(spec.default if value is None else value)


ACCEPTED = {
    "a whole float": (SettingSpec(type="int"), 2.0, 2),
    "an exponent": (SettingSpec(type="int"), "1e3", 1000),
    "a date": (SettingSpec(), datetime.date(2025, 1, 31), "2025-01-31"),
    "a choice in another case": (SettingSpec(choices=("eu", "us")), " EU", "eu"),
    "a null among the choices": (SettingSpec(choices=("eu", None)), "eu", "eu"),
    "lone text for a list": (SettingSpec(type="list"), "a", ["a"]),
    "a list as text": (SettingSpec(type="list"), "[a, 1]", ["a", 1]),
    "an empty item": (SettingSpec(type="list"), ["a", None], ["a"]),
    "a quoted number among choices": (SettingSpec(type="list", choices=(1, 2)), ["1"], [1]),
    "mappings as choices": (SettingSpec(type="list", choices=({"a": 1},)), [{"a": 1}], [{"a": 1}]),
    "a mapping as text": (SettingSpec(type="dict"), '{"a": 1}', {"a": 1}),
    "choices for a mapping": (SettingSpec(type="dict", choices=("a",)), {"b": 1}, {"b": 1}),
    "a part of a mapping": (SettingSpec(type="dict", default={"a": 1, "b": 2}), {"b": 3}, {"a": 1, "b": 3}),
    "a default that is no choice": (SettingSpec(default="auto", choices=("eu",)), None, "auto"),
}


@pytest.mark.parametrize("check", [in_the_core, in_the_agent])
@pytest.mark.parametrize(("spec", "given", "typed"), ACCEPTED.values(), ids=ACCEPTED)
def test_a_plugin_gets_the_same_value_in_either_host(check, spec, given, typed):
    assert repr(check(spec, given)) == repr(typed)


@pytest.mark.parametrize("check", [in_the_core, in_the_agent])
@pytest.mark.parametrize(
    ("spec", "given", "cause"),
    [
        (SettingSpec(type="float"), "nan", "must be a number, not 'nan'"),
        (SettingSpec(type="float"), "inf", "must be a number"),
        (SettingSpec(type="int"), 2.5, "must be a whole number, not 2.5"),
        (SettingSpec(), "a\0b", "must be text"),
        (SettingSpec(type="list", choices=("a",)), ["a", "b"], "each item is one of a"),
        (SettingSpec(required=True), None, "is required"),
    ],
)
def test_either_host_refuses_a_value_in_the_same_words(check, spec, given, cause):
    with pytest.raises((ConfigError, ValueError), match=cause):
        check(spec, given)


def test_settings_are_checked_on_the_standard_library_alone():
    script = f"""
import sys
sys.path.insert(0, {str(REPO / "sdk")!r})
from hermes_sdk.manifest import Manifest
spec = Manifest.of({{"config_schema": {{"key": "list"}}}}, "box").config_schema["key"]
print(spec.check("a"))
spec.check("[a]")
"""
    done = subprocess.run([sys.executable, "-I", "-S", "-c", script], capture_output=True, text=True)
    assert done.stdout == "['a']\n"
    assert done.stderr.splitlines()[-1].startswith("ValueError: must be a list")
