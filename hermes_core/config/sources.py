"""Reads the files behind the layers, and decides what a file that cannot be used means."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from hermes_core.config.keys import NETWORK_KEYS, VARIABLE_KEYS
from hermes_core.config.launch import Launch
from hermes_core.config.layers import Layer, variable_layer, yaml_layer
from hermes_core.config.locations import CONFIG_FILE, ENV_FILE, managed_dir
from hermes_core.config.problems import Level, Problem
from hermes_core.config.textfile import read_file
from hermes_core.config.tree import merge
from hermes_core.config.variables import Source, Variable, read_variables
from hermes_sdk import ConfigError

_last_good: dict[Path, tuple[str, "Loaded"]] = {}
"""The text of each file, and what it gave, when this process could last use it."""


class Loaded(NamedTuple):
    layer: Layer
    variables: Mapping[str, Variable]
    exists: bool = True
    readable: bool = True

    @property
    def broken(self) -> bool:
        return any(problem.level == "fatal" for problem in self.layer.problems)

    def with_problems(self, change: Callable[[Problem], Problem], level: Level = "fatal") -> "Loaded":
        """The same, with `change` applied to each problem of that level."""
        problems = tuple(change(p) if p.level == level else p for p in self.layer.problems)
        return self._replace(layer=self.layer._replace(problems=problems))


class Managed(NamedTuple):
    directory: Path
    exists: bool
    strict: bool
    env: Loaded
    config: Loaded
    problems: tuple[Problem, ...]


def load_config(name: str, path: Path, references: Mapping[str, str], *, strict: bool = False) -> Loaded:
    return _load(path, lambda text: Loaded(yaml_layer(name, text, path, references), {}), strict)


def load_env(
    source: Source, path: Path, shell: Mapping[str, str], above: Mapping[str, str], *, strict: bool = False
) -> Loaded:
    def build(text: str) -> Loaded:
        variables, problems = read_variables(text, path, source)
        layer = variable_layer(f"{source} .env", variables, {**shell, **values_of(variables), **above})
        return Loaded(layer._replace(problems=problems + layer.problems, path=path), variables)

    return _load(path, build, strict)


def load_managed(launch: Launch) -> Managed:
    """Nothing here is fatal: a mistake of the administrator's must not lock every user out, unless asked."""
    directory = managed_dir(launch)
    problems = []
    try:
        os.lstat(directory / "strict")
        exists = strict = True
    except (FileNotFoundError, NotADirectoryError):
        exists, strict = os.path.isdir(directory), False
        if not exists and (
            launch.environ.get("HERMES_MANAGED_DIR", "").strip() or os.path.lexists(directory)
        ):
            message = f"The managed directory {directory} does not exist, so nothing in it is pinned."
            problems.append(Problem("error", message, "Create it, or correct HERMES_MANAGED_DIR."))
    except OSError as error:
        exists = strict = True  # the marker may be there, unseen
        message = f"The administrator's policy in {directory} could not be read: {error.strerror}."
        hint = "No command runs until your administrator makes the directory searchable (mode 0755)."
        problems.append(Problem("refusal", message, hint))

    def ease(problem: Problem) -> Problem:
        if strict:
            return problem.eased("refusal", "The managed directory is strict, so no command runs.")
        if ".".join(problem.path) in NETWORK_KEYS:  # or else a slip would open the network
            return problem.eased("refusal", "No command runs without the network rule.")
        return problem.eased("error", "THAT PART OF THE ADMINISTRATOR'S POLICY IS NOT IN FORCE.")

    env = load_env("managed", directory / ENV_FILE, launch.environ, {}, strict=strict)
    references = {**launch.environ, **values_of(env.variables)}
    config = load_config("managed config.yaml", directory / CONFIG_FILE, references, strict=strict)
    if problems:  # the directory's problem says it all
        env, config = (file._replace(layer=file.layer._replace(problems=())) for file in (env, config))
    elif not config.exists and os.path.lexists(misnamed := directory / "config.yml"):
        problems.append(ease(Problem("fatal", f"{misnamed} is not read.", f"Rename it to {CONFIG_FILE}.")))
    elif strict and not (config.layer.tree or _sets_something(env) or config.broken or env.broken):
        message = f"Neither {CONFIG_FILE} nor {ENV_FILE} in {directory} pins anything."
        hint = f"Ask your administrator to deploy the files, or to remove {directory / 'strict'}."
        problems.append(ease(Problem("fatal", message, hint)))
    if strict:  # a deny rule that cannot match is a hole in the policy, as a wrong value is
        config = config.with_problems(ease, level="error")
    return Managed(
        directory, exists, strict, env.with_problems(ease), config.with_problems(ease), (*problems,)
    )


def _sets_something(env: Loaded) -> bool:
    return bool(env.layer.tree or env.variables.keys() - VARIABLE_KEYS.keys())


def load_project(path: Path) -> tuple[dict[str, Variable], list[Problem]]:
    """A cloned repository is not trusted: its file can set no setting, and cannot stop a command."""
    try:
        file = None if os.path.isdir(path) else read_file(path)  # a directory is a virtualenv
    except ConfigError as error:
        return {}, [Problem.of(error).eased("note", "It is ignored.")]
    if file is None:
        return {}, []
    variables, found = read_variables(file.text, path, "project")
    problems = [p if p.message.startswith("HERMES_") else p._replace(level="note") for p in found]
    if ignored := [name for name in variables if name in VARIABLE_KEYS]:
        message = f"{path} sets {', '.join(ignored)}, which a project's .env cannot do."
        problems.append(Problem("warning", message, "Use `hermes config set` for settings."))
    trusted = {
        name: found for name, found in variables.items() if not name.startswith(("TERMINAL_", "HERMES_"))
    }
    return trusted, problems


def values_of(variables: Mapping[str, Variable]) -> dict[str, str]:
    return {name: variable.value for name, variable in variables.items()}


def _load(path: Path, build: Callable[[str], Loaded], strict: bool) -> Loaded:
    text = None
    try:
        file = read_file(path)
    except ConfigError as error:
        now = Loaded(build("").layer._replace(problems=(Problem.of(error),)), {}, readable=False)
    else:
        if file is None:
            _last_good.pop(path, None)
            return build("")._replace(exists=False)
        text, now = file.text, build(file.text)
    good_text, good = _last_good.get(path, ("", None))
    if now.broken and good and text != good_text and not strict:
        layer = now.layer._replace(tree=merge(good.layer.tree, now.layer.tree))
        kept = now._replace(layer=layer, variables={**good.variables, **now.variables})
        return kept.with_problems(
            lambda problem: problem.eased("error", "The last good settings stay in force.")
        )
    # The valid pins of a file with a wrong value are in force too, so they are worth keeping.
    has_pins = now.layer.name.startswith("managed") and (now.layer.tree or now.variables)
    if text is not None and (has_pins or not now.broken):
        _last_good[path] = text, now
    return now
