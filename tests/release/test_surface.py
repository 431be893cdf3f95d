"""Nothing that a release made public has gone away."""

import yaml

from tests.release import RELEASES, door_surface, python_surface


def recorded(release, part):
    return yaml.safe_load((release / "surface.yaml").read_text())[part]


def test_the_first_release_is_recorded():
    assert "0.1.0" in [release.name for release in RELEASES]


def test_python_names_and_arguments_are_kept(release, machine):
    with python_surface.live_objects(machine) as objects:
        assert list(python_surface.losses(recorded(release, "python"), *objects)) == []


def test_commands_and_options_are_kept(release):
    assert list(door_surface.losses(recorded(release, "commands"), door_surface.commands())) == []


def test_routes_with_their_parameters_and_fields_are_kept(release, machine):
    assert list(door_surface.losses(recorded(release, "routes"), door_surface.routes(machine))) == []


def test_mcp_tools_and_their_arguments_are_kept(release, machine):
    assert list(door_surface.losses(recorded(release, "tools"), door_surface.tools(machine))) == []
