import pytest

from hermes_sdk import PluginError
from hermes_sdk.manifest import Manifest, SettingSpec

CLEAN = """\
name: box
version: 1.10
description: Café sandbox
kind: backend
backends: [box]
strip_env_keys: [BOX_TOKEN, BOX_KEY]
config_schema:
  on: {type: string, default: off, choices: [on, off]}
  ports: {type: str, default: 22:22}
  size: {type: integer, default: 010, required: yes}
  token: {type: secret}
"""


def read(tmp_path, data):
    path = tmp_path / "plugin.yaml"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return Manifest.read(path)


def test_values_mean_what_they_look_like(tmp_path):
    manifest = read(tmp_path, CLEAN)
    assert (manifest.version, manifest.problems) == ("1.10", ())
    assert manifest.config_schema == {
        "on": SettingSpec(default="off", choices=("on", "off")),
        "ports": SettingSpec(default="22:22"),
        "size": SettingSpec(type="int", default=10, required=True),
        "token": SettingSpec(type="secret", env="TOKEN"),
    }
    assert manifest.secret_keys == {"BOX_TOKEN", "BOX_KEY", "TOKEN"}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        f"---\n{CLEAN}---\n",
    ],
    ids=["bom", "utf-16", "cp1252", "crlf", "nbsp", "markers"],
)
def test_files_as_editors_save_them_read_alike(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


@pytest.mark.parametrize("written", ["A, B", "A B", "[A, B]", "\n  - A\n  - B\n  -"])
def test_a_list_of_credentials_may_be_written_in_several_ways(tmp_path, written):
    assert read(tmp_path, f"strip_env_keys: {written}").strip_env_keys == {"A", "B"}


def test_silence_about_credentials_differs_from_having_none(tmp_path):
    assert read(tmp_path, "# empty\n") == Manifest(name=tmp_path.name)
    assert read(tmp_path, "strip_env_keys:").strip_env_keys is None
    assert read(tmp_path, "strip_env_keys: []").strip_env_keys == frozenset()


def test_one_bad_field_is_named_and_spares_the_rest(tmp_path):
    manifest = read(tmp_path, "strip_env_keys: [A]\nconfig_schema: {n: {type: int, default: many}}")
    assert manifest.strip_env_keys == {"A"}
    assert manifest.problems == ("config_schema.n has the default 'many', which must be a whole number",)


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: a\nbackends: [a\n", "line 2: not valid YAML"),
        ("strip_env_keys: [A]\nstrip_env_keys: [B]\n", "line 2: 'strip_env_keys' is already set on line 1"),
        ("backends:\n\t- a\n", "line 2: the line is indented with a tab"),
        ("- a\n", "must hold `key: value` lines"),
        ("a: &a [*a]\n", "names no anchor"),
        (ALIASES, "limit of 100,000 values"),
        ("#" * 2**20 + "\n", "limit of 1 MiB"),
    ],
    ids=["syntax", "twice", "tab", "list", "cycle", "aliases", "large"],
)
def test_an_unreadable_manifest_names_file_and_cause(tmp_path, text, cause):
    with pytest.raises(PluginError, match=rf"plugin\.yaml\b.*{cause}"):
        read(tmp_path, text)
