"""The resolved settings and variables of one launch."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hermes_core.config.keys import split_key
from hermes_core.config.launch import Launch
from hermes_core.config.layers import EXPLICIT, Layer, given_layer, overruled, refusal
from hermes_core.config.pins import with_implied_pins
from hermes_core.config.plugin_settings import Schema, plugin_tree, settings_path
from hermes_core.config.problems import PinnedError, Problem
from hermes_core.config.secrets import MIN_SECRET_LENGTH, looks_secret
from hermes_core.config.sources import Loaded, Managed
from hermes_core.config.tree import Leaf, Origin, Tree, find, leaves, merge, nest, plain
from hermes_core.config.variables import Variable
from hermes_sdk import ConfigError

_announced: set[Problem] = set()
_RELOAD_FAILED = "The session keeps its last good settings."


@dataclass(frozen=True, kw_only=True, eq=False)
class Scope:
    """One profile's settings and variables. It never changes, and only `resolve` and `examine` make one.

    Args:
        launch: What it was resolved from.
        profile: The profile's name.
        home: The profile's directory.
        root: `$HERMES_HOME`.
        problems: All that is wrong with the settings, from notes to fatal errors.
        managed: The administrator's files.
        layers: Each source of settings, lowest first.
        tree: The settings in force, each with its origin.
        pins: The settings that the administrator fixed.
        variables: The winner for each name. The project's .env takes part only in `variable`.
        profile_env: The profile's .env.
        project_variables: What the .env in the launch directory sets.
    """

    launch: Launch
    profile: str
    home: Path
    root: Path
    problems: tuple[Problem, ...]
    managed: Managed = field(repr=False)
    layers: tuple[Layer, ...] = field(repr=False)
    tree: Tree = field(repr=False)
    pins: Tree = field(repr=False)
    variables: Mapping[str, Variable] = field(repr=False)
    profile_env: Loaded = field(repr=False)
    project_variables: Mapping[str, Variable] = field(repr=False)
    _examine: Callable[[Launch], "Scope"] = field(repr=False)
    """The resolver that made this scope, for `reload`."""
    _copied_earlier: frozenset[str] = field(default=frozenset(), repr=False)

    # Settings

    def get(self, key: str, default: Any = None) -> Any:
        """A copy of a value or of a section.

        Args:
            key: A dotted key, such as `terminal.timeout`. The empty key gives everything.
            default: What to return if the key has no value.
        """
        found = find(self.tree, split_key(key))
        value = None if found is None else plain(found)
        return default if value is None else value

    def leaf(self, key: str) -> Leaf:
        """A value with its origin. A section takes that of its first pinned leaf, or else of its first.

        Args:
            key: A dotted key.
        """
        found = [leaf for _, leaf in leaves(find(self.tree, split_key(key)))]
        first = max(found, key=lambda leaf: leaf.pinned, default=Leaf(None, Origin("default")))
        return first._replace(value=self.get(key))

    @cached_property
    def pinned(self) -> frozenset[str]:
        """The dotted keys that the administrator set."""
        return frozenset(".".join(path) for path, _ in leaves(self.pins))

    def plugin_settings(self, plugin_name: str, schema: Schema) -> Mapping[str, Any]:
        """A plugin's own settings: checked, with defaults, and without its secrets.

        Args:
            plugin_name: The plugin's name, as under `plugins.entries`.
            schema: The `config_schema` of its manifest.
        """
        tree, problems = plugin_tree(self.tree, plugin_name, schema)
        if problems:
            raise problems[0].as_error()
        settings: dict[str, Any] = plain(tree)
        return settings

    def with_schemas(self, schemas: Mapping[str, Schema]) -> "Scope":
        """For display: the settings of these plugins as they get them, typed and with defaults.

        Args:
            schemas: Each plugin's `config_schema`, by the plugin's name.
        """
        tree = self.tree
        for name, schema in schemas.items():
            if settings := plugin_tree(self.tree, name, schema)[0]:
                tree = merge(tree, nest(settings_path(name), settings))
        return replace(self, tree=tree)

    def choosing(self, option: str, values: Mapping[str, Any]) -> "Scope":
        """These settings with those that an option stands for. Raises ConfigError if they cannot apply.

        Args:
            option: Its name, such as `--image`.
            values: What it sets, by dotted keys. They beat all but a pin and the launch's explicit choices.
        """
        layer, tree = given_layer(option, values), self.tree
        for problem in layer.problems:
            raise problem.as_error()
        for path, leaf in leaves(layer.tree):
            now = self.leaf(".".join(path))
            if not now.pinned and now.origin.layer not in (EXPLICIT, "--backend"):
                tree = merge(tree, nest(path, leaf))
        tree = with_implied_pins(tree, self.pins, self.managed.env.variables)
        for path, winner in overruled(layer, tree):
            raise refusal(layer, path, winner)
        *users, managed_env, managed_config = (each for each in self.layers if each.name != option)
        return replace(self, tree=tree, layers=(*users, layer, managed_env, managed_config))

    # Variables

    def variable(self, name: str, *, from_project: Collection[str] = ()) -> Variable | None:
        """A variable's value and where it is set, or None.

        Args:
            name: The variable's name.
            from_project: The only names that the project's .env may supply.
        """
        found = self.variables.get(name)
        project = self.project_variables.get(name) if name in from_project else None
        if project and (found is None or (found.source == "shell" and not self.profile_env.exists)):
            return project
        return found

    @cached_property
    def dotenv_names(self) -> frozenset[str]:
        """The names that the profile's or the project's .env sets."""
        return frozenset({*self.profile_env.variables, *self.project_variables})

    @cached_property
    def copied_names(self) -> frozenset[str]:
        """The variables of the environment that have their value from a .env, as it is or was."""
        inherited = self.launch.environ
        return self._copied_earlier.union(
            name
            for name, (value, *_) in (*self.profile_env.variables.items(), *self.project_variables.items())
            # A launcher may keep the quotes, or expand a reference.
            if value and name in inherited and (value in inherited[name] or "${" in value)
        )

    def secret_values(self, declared: Collection[str] = ()) -> list[str]:
        """The values of credentials, for masking.

        Args:
            declared: Variables that hold one, besides those that are named like one.
        """
        return [
            variable.value
            for name, variable in (*self.variables.items(), *self.project_variables.items())
            if len(variable.value) >= MIN_SECRET_LENGTH and (name in declared or looks_secret(name))
        ]

    # Whether it can be used

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What to tell the user before a command."""
        shown = [p for p in self.problems if p.level not in ("note", "fatal") and p not in _announced]
        _announced.update(problem for problem in shown if problem.level == "once")
        return tuple(map(str, shown))

    def require_valid(self) -> None:
        """Raises ConfigError if there are no settings to use."""
        for problem in self.problems:
            if problem.level == "fatal":
                raise problem.as_error()

    def require_runnable(self) -> None:
        """Raises ConfigError unless a command may run on the chosen backend."""
        self.require_valid()
        for problem in self.problems:
            if problem.level == "refusal":
                raise problem.as_error()
        self.require_allowed(self.get("terminal.backend"))

    def allows(self, backend: str) -> bool:
        """Whether `terminal.allowed_backends` admits a backend.

        Args:
            backend: The backend's name.
        """
        allowed = self.get("terminal.allowed_backends")
        return allowed is None or backend in allowed

    def require_allowed(self, backend: str) -> None:
        """Raises ConfigError, naming who set the limit, unless a backend is allowed.

        Args:
            backend: The backend's name.
        """
        if self.allows(backend):
            return
        limit = self.leaf("terminal.allowed_backends")
        by = f"your administrator ({limit.origin.path})" if limit.pinned else str(limit.origin)
        raise (PinnedError if limit.pinned else ConfigError)(
            f"The backend '{backend}' is not allowed by {by}: "
            f"terminal.allowed_backends is [{', '.join(limit.value)}].",
            hint="Choose one of those with: hermes config set terminal.backend NAME" * bool(limit.value),
        )

    def latest(self) -> "Scope":
        """The same launch, with the files as they are now, whatever is wrong with them."""
        return self._examine(self.launch)

    def reload(self) -> "Scope":
        """As `latest`, but if the files cannot be used, these settings stay."""
        fresh = self.latest()
        broken = [problem for problem in fresh.problems if problem.stops_commands]
        if not broken:
            return replace(fresh, _copied_earlier=self.copied_names)
        kept = [problem for problem in self.problems if not problem.message.endswith(_RELOAD_FAILED)]
        return replace(
            self, problems=(*kept, *(problem.eased("error", _RELOAD_FAILED) for problem in broken))
        )
