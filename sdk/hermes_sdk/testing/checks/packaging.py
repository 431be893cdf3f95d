"""What pip installs is enough for the core, and for Hermes Agent, to find the backend."""

import re
from importlib import metadata

from hermes_sdk.testing.check import Group, Skip, require, show
from hermes_sdk.testing.plugin import AGENT_GROUP, NATIVE_GROUP
from hermes_sdk.testing.trial import Trial

_HOSTS_PACKAGES = {"agent", "hermes_cli", "hermes_constants", "hermes_core", "hermes_sdk", "tools"}

checks = Group(
    "packaging", fix="Correct pyproject.toml and install again. `hermes plugins new` writes a good one."
)


def _points(trial: Trial, group: str) -> list[metadata.EntryPoint]:
    return list(trial.plugin.distribution.entry_points.select(group=group))


def _native_points(trial: Trial) -> list[metadata.EntryPoint]:
    if points := _points(trial, NATIVE_GROUP):
        return points
    raise Skip(f"The distribution has no entry point in {NATIVE_GROUP}.")


@checks.add()
def entry_point(trial: Trial) -> None:
    """The distribution has an entry point that the core looks for."""
    found = _points(trial, NATIVE_GROUP) + _points(trial, AGENT_GROUP)
    require(found, f"an entry point in {NATIVE_GROUP}", "there is none")


@checks.add(fix="Point it at the module that has hermes_terminal_providers, not at a class.")
def entry_point_loads(trial: Trial) -> None:
    """Each entry point names a module with hooks or `register`, or such a function."""
    for point in _native_points(trial):
        target = trial.ask(point.load, f"importing {point.value}")
        offers = callable(target) or any(
            name == "register" or name.startswith("hermes_") for name in dir(target)
        )
        require(
            offers and not isinstance(target, type), "a plugin module", f"{point.value} is {show(target)}"
        )


@checks.add("advice", fix="Put plugin.yaml in the package. Without it, every command waits for your import.")
def ships_manifest(trial: Trial) -> None:
    """The installed package holds its `plugin.yaml`."""
    _native_points(trial)
    require(trial.plugin.manifest_path, "plugin.yaml in the installed package", "there is none")


@checks.add("advice", fix=f'Add NAME = "hermes_sdk.agent:register" to the entry points of {AGENT_GROUP}.')
def agent_entry_point(trial: Trial) -> None:
    """Hermes Agent can find the backend too."""
    require(_points(trial, AGENT_GROUP), f"an entry point in {AGENT_GROUP}", "there is none")


@checks.add("advice")
def versions_agree(trial: Trial) -> None:
    """The manifest and the distribution give the same version."""
    installed, stated = trial.plugin.distribution.version, trial.plugin.manifest.version
    require(stated in ("", installed), f"version {installed} in plugin.yaml", show(stated))


@checks.add("advice", fix="Add hermes-terminal to `dependencies`.")
def requires_sdk(trial: Trial) -> None:
    """A native plugin depends on `hermes-terminal`."""
    _native_points(trial)
    requires = trial.plugin.distribution.requires or []
    found = any(re.match(r"(?i)hermes[-_.]terminal(?![\w.-])", line) for line in requires)
    require(found, "a dependency on hermes-terminal", show(requires))


@checks.add(fix="Move those files into your own package. They would overwrite or hide the host's.")
def own_packages_only(trial: Trial) -> None:
    """The distribution installs no package that belongs to this project or to Hermes Agent."""
    tops = {file.parts[0].removesuffix(".py") for file in trial.plugin.distribution.files or ()}
    taken = sorted(tops & _HOSTS_PACKAGES)
    require(not taken, "packages of its own", f"it installs {', '.join(taken)}")
