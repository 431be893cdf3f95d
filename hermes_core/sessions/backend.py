"""Binds a provider to one scope. Sessions, doctor and the kit all see a backend through here."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hermes_core.backends.settings import ASSIGNING, FORWARDING, container_config
from hermes_core.config import Launch, Scope, examine, resolve
from hermes_core.config.launch import copied
from hermes_core.plugins import Catalog
from hermes_core.policy import paths
from hermes_core.policy.environment import MODEL_PROVIDER_KEYS, OWN_CREDENTIALS, child_environment
from hermes_core.policy.masking import Masker, credential_values
from hermes_sdk import BackendError, HermesError, ProviderScope, TerminalEnvironmentProvider, Traits

Notify = Callable[[str], None]
log_warning: Notify = logging.getLogger("hermes").warning
_NAMING_VARIABLES = ("env_passthrough", *FORWARDING)


@dataclass(frozen=True)
class Backend:
    name: str
    provider: TerminalEnvironmentProvider
    traits: Traits
    secret_keys: frozenset[str]
    """The credentials of all backends, which no command may see."""
    provider_scope: ProviderScope
    mask: Masker
    terminal: dict[str, Any]
    """The settings as the provider sees them."""
    settings_read: set[str]
    """The keys of those that it has looked at so far."""

    @cached_property
    def own_directory(self) -> str:
        with self.errors("name its directory"):
            return paths.own_directory(self.provider.default_cwd)

    @cached_property
    def mounted(self) -> object:
        with self.errors("name its mounts"):
            return getattr(self.provider, "mounted_directories", None)

    @contextmanager
    def errors(self, action: str) -> Iterator[None]:
        """Whatever a vendor's code raises becomes a typed error with no credential in it."""
        try:
            yield
        except Exception as error:
            raise self.typed(error, action) from None

    def typed(self, error: Exception, action: str) -> HermesError:
        if not isinstance(error, HermesError):
            error = BackendError(
                f"The {self.name} backend failed to {action}: {type(error).__name__}: {error}",
                hint="Run `hermes doctor` to check the backend.",
            ).with_traceback(error.__traceback__)
        error.message, error.hint = self.mask(error.message), self.mask(error.hint)
        error.args = (error.message,)
        return error


def scope_of(
    profile: str | None,
    launch: Launch | None,
    *,
    backend: str | None = None,
    overlay: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Scope:
    """A caller's arguments add to its launch, or to this process's."""
    base = launch or Launch.capture()
    chosen = replace(
        base,
        backend=backend or base.backend,
        profile=profile or base.profile,
        overlay={**base.overlay, **copied("overlay", overlay)},
        settings={**base.settings, **copied("settings", settings)},
    )
    return resolve(chosen)


def scope_with(scope: Scope, settings: dict[str, Any]) -> Scope:
    """With the settings that a session had chosen, as far as the pins still allow them."""
    return examine(replace(scope.launch, settings=settings), again=True) if settings else scope


def bind_backend(
    scope: Scope, catalog: Catalog, name: str | None = None, notify: Notify | None = None
) -> Backend:
    """The configured backend, or the one named. Creates nothing, and checks no pin."""
    name = (name or scope.get("terminal.backend")).strip().lower()
    unbound, manifest = catalog.provider(name), catalog.manifest_of(name)
    settings = scope.plugin_settings(manifest.name, manifest.config_schema) if manifest else {}
    secret_keys = catalog.secret_keys() | OWN_CREDENTIALS
    forwarded = {name for key in _NAMING_VARIABLES for name in scope.get(f"terminal.{key}")}
    announced: set[str] = set()

    def bind(keys: frozenset[str], for_client: bool) -> Backend:
        mask = Masker(credential_values(scope, keys | MODEL_PROVIDER_KEYS, forwarded))

        def tell(message: str) -> None:
            (notify or log_warning)(mask(message))

        def secret(key: str) -> str | None:
            variable = scope.variable(key, from_project=keys | forwarded)
            if variable and variable.source == "project" and key in keys and key not in announced:
                announced.add(key)
                tell(f"The {name} backend uses {key} from {variable.path}.")
            return variable.value if variable else None

        terminal, read = _terminal_without(scope, keys), set[str]()
        provider_scope = ProviderScope(
            settings=settings,
            terminal=WatchedSettings(terminal, read),
            pinned=scope.pinned,
            environ=child_environment(scope, keys, for_client=for_client),
            home=scope.home,
            launch_dir=scope.launch.cwd,
            secret=secret,
            notify=tell,
        )
        provider = unbound.bind(provider_scope)
        return Backend(name, provider, Traits.of(provider), keys, provider_scope, mask, terminal, read)

    # The flags may depend on the settings, and the child environment depends on the flags.
    backend = bind(secret_keys, for_client=False)
    traits = backend.traits
    if not paths.runs_on_host(traits) or not traits.strip_env_keys <= secret_keys:
        return bind(secret_keys | traits.strip_env_keys, for_client=not paths.runs_on_host(traits))
    return backend


def _terminal_without(scope: Scope, secret_keys: Collection[str]) -> dict[str, Any]:
    terminal: dict[str, Any] = scope.get("terminal")
    for key in _NAMING_VARIABLES:
        terminal[key] = [name for name in terminal[key] if name not in secret_keys]
    for key in ASSIGNING:
        terminal[key] = {name: value for name, value in terminal[key].items() if name not in secret_keys}
    return terminal


def creation_arguments(
    backend: Backend, scope: Scope, task_id: str, cwd: str | None = None
) -> dict[str, Any]:
    """The five keywords of `create_environment`."""
    terminal = backend.provider_scope.terminal
    config = container_config(backend.terminal, scope.pinned) if backend.traits.is_container else {}
    return {
        "cwd": starting_directory(backend, scope, cwd) or backend.own_directory,
        "timeout": terminal["timeout"],
        "task_id": task_id,
        "image": terminal.get(f"{backend.name}_image", ""),
        "container_config": WatchedSettings(config, backend.settings_read),
    }


def starting_directory(backend: Backend, scope: Scope, cwd: str | None) -> str | None:
    """None when the chosen directory looks like the host's. The sandbox is then made in its own."""
    wanted, launch = cwd or scope.get("terminal.cwd"), scope.launch
    wanted, home = paths.through_mounts(wanted, backend.mounted), launch.environ.get("HOME", "")
    return paths.starting_directory(wanted, backend.traits, backend.own_directory, launch.cwd, home)


def _reads_all(name: str) -> Callable[..., Any]:
    def method(self: "WatchedSettings", *arguments: Any) -> Any:
        self.read.update(dict.keys(self))
        return getattr(dict, name)(self, *arguments)

    return method


class WatchedSettings(dict[str, Any]):
    """Notes which settings a backend reads, so that only a change to one of those replaces its sandbox.

    It is a real dict, since plugins copy and serialise it. Any use of the whole reads every key.
    """

    def __init__(self, values: Mapping[str, Any], read: set[str]) -> None:
        super().__init__(values)
        self.read = read

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self.read.add(key)
        return super().get(key, default)

    def __iter__(self) -> Iterator[str]:
        """Having this makes `dict(self)` and `{**self}` go through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    items, values, copy, pop, setdefault = map(_reads_all, ("items", "values", "copy", "pop", "setdefault"))
