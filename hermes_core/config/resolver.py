"""The one resolver. Display, doctor and execution all get their settings from here."""

import os
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from pathlib import Path

from hermes_core.config.checking import OVERLAY
from hermes_core.config.keys import DENY_LISTS, split_key
from hermes_core.config.launch import Launch
from hermes_core.config.layers import (
    EXPLICIT,
    Layer,
    default_layer,
    explicit_layer,
    given_layer,
    overruled,
    refusal,
    variable_layer,
)
from hermes_core.config.locations import (
    CONFIG_FILE,
    DEFAULT_PROFILE,
    ENV_FILE,
    list_profiles,
    profile_dir,
    root_dir,
)
from hermes_core.config.pins import with_implied_pins
from hermes_core.config.problems import Problem
from hermes_core.config.scope import Scope
from hermes_core.config.sources import load_config, load_env, load_managed, load_project, values_of
from hermes_core.config.tree import Leaf, Tree, find, merge, nest
from hermes_core.config.variables import Variable
from hermes_sdk import ConfigError

_BACKEND = ("terminal", "backend")


def resolve(launch: Launch) -> Scope:
    """The settings in force. Raises ConfigError if the user's own are wrong."""
    scope = examine(launch)
    scope.require_valid()
    return scope


def examine(launch: Launch, *, again: bool = False) -> Scope:
    """Like `resolve`, but what is wrong is left out and listed in `problems`. For showing and repairing.

    A pin refuses the caller's explicit choice. When the launch is examined `again`, the pin just wins.
    """
    home = profile_dir(launch)
    managed = load_managed(launch)
    pins = merge(managed.env.layer.tree, managed.config.layer.tree)

    env = load_env("profile", home / ENV_FILE, launch.environ, values_of(managed.env.variables))
    if not env.readable and find(pins, _BACKEND):
        env = env.with_problems(
            lambda p: p.eased("once", "It counts as absent, since the backend is pinned.")
        )
    shell = {name: Variable(value, "shell") for name, value in launch.environ.items()}
    variables = {**shell, **env.variables, **managed.env.variables}

    overlay = given_layer(OVERLAY, launch.overlay)
    if isinstance(launch.backend, str) and not launch.backend.strip():  # as from `--backend "$UNSET"`
        raise ConfigError("The backend's name is empty.", hint="Name one, or leave out --backend.")
    choices = explicit_layer(launch.settings), given_layer("--backend", {"terminal.backend": launch.backend})
    layers = (  # lowest first
        default_layer(),
        variable_layer("environment", shell, None),
        env.layer,
        overlay,
        load_config("profile config.yaml", home / CONFIG_FILE, values_of(variables)).layer,
        *choices,
        managed.env.layer,
        managed.config.layer,
    )
    tree = _with_all_deny_rules(reduce(merge, (layer.tree for layer in layers)), layers)
    tree = with_implied_pins(tree, pins, managed.env.variables)

    refusals = [refusal(each, *loss) for each in choices for loss in overruled(each, tree)]
    if refusals and not again:
        raise refusals[0]

    ours = (home / ENV_FILE, managed.directory / ENV_FILE)
    project, project_problems = (
        ({}, []) if launch.cwd / ENV_FILE in ours else load_project(launch.cwd / ENV_FILE)
    )
    problems = [
        *_missing_profile(launch, home),
        *managed.problems,
        *_layer_problems(layers),
        *project_problems,
        *(Problem("warning", each.message, "The pin is in force from now on.") for each in refusals),
    ]
    for path, winner in overruled(overlay, tree):
        message = f"The launch overlay's {'.'.join(path)} has no effect: it loses to {winner.origin}."
        problems.append(Problem("warning", message))

    return Scope(
        launch=launch,
        profile=launch.profile or DEFAULT_PROFILE,
        home=home,
        root=root_dir(launch),
        managed=managed,
        layers=layers,
        tree=tree,
        pins=pins,
        problems=tuple(problems),
        variables=variables,
        profile_env=env,
        project_variables=project,
        _examine=partial(examine, again=True),
    )


def _with_all_deny_rules(tree: Tree, layers: Sequence[Layer]) -> Tree:
    """The administrator's rules do not replace the user's own, which could only make things less safe."""
    for path in map(split_key, DENY_LISTS):
        found = [leaf for layer in reversed(layers) if isinstance(leaf := find(layer.tree, path), Leaf)]
        if found[0].pinned:
            users = next(leaf for leaf in found if not leaf.pinned)
            rules = [rule for leaf in found if leaf.pinned or leaf is users for rule in leaf.value]
            tree = merge(tree, nest(path, found[0]._replace(value=list(dict.fromkeys(rules)))))
    return tree


def _layer_problems(layers: Sequence[Layer]) -> Iterator[Problem]:
    """A wrong value is no reason to stop when a higher layer decides that key anyway."""
    for index, layer in enumerate(layers):
        for problem in layer.problems:
            winners = [find(higher.tree, problem.path) for higher in layers[index + 1 :]]
            winner = next((leaf for leaf in reversed(winners) if isinstance(leaf, Leaf)), None)
            must_be_right = layer.name in (EXPLICIT, "--backend") or ".".join(problem.path) in DENY_LISTS
            if winner and problem.level == "fatal" and not must_be_right:
                yield problem.eased("warning", f"It loses to {winner.origin} anyway.")
            else:
                yield problem


def _missing_profile(launch: Launch, home: Path) -> Iterator[Problem]:
    """A misspelt profile must not mean a run on defaults."""
    if launch.profile not in (None, DEFAULT_PROFILE) and not os.path.lexists(home):
        yield Problem(
            "fatal",
            f"There is no profile '{launch.profile}' ({home}).",
            f"The profiles are: {', '.join(list_profiles(launch))}. "
            f"To create it: hermes --profile {launch.profile} config set terminal.backend NAME",
        )
