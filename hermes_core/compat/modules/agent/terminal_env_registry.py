"""The calling plugin's own corner of the registry. It can neither see nor replace another's backends."""

from typing import Any

from hermes_core.compat.host import current_host
from hermes_sdk import TerminalEnvironmentProvider, Traits
from hermes_sdk.provider import BUILTIN_BACKEND_NAMES as BUILTIN_BACKEND_NAMES


def register_provider(provider: TerminalEnvironmentProvider, *, scope: str | None = None) -> None:
    if not isinstance(provider, TerminalEnvironmentProvider):
        raise TypeError(f"{provider!r} is no instance of TerminalEnvironmentProvider")
    context = current_host().context
    if not (name := _key(provider.name)) or name in BUILTIN_BACKEND_NAMES:
        raise ValueError(
            f"the plugin {context.plugin_id} claims the name {name!r}, which is empty or reserved"
        )
    context.register_terminal_environment_provider(provider)


def get_provider(name: str, *, scope: str | None = None) -> TerminalEnvironmentProvider | None:
    return _providers().get(_key(name))


def list_providers(*, scope: str | None = None) -> list[TerminalEnvironmentProvider]:
    return list(_providers().values())


def plugin_backend_names() -> list[str]:
    return list(_providers())


def provider_flag(name: str, attr: str, default: Any = False) -> Any:
    try:
        return getattr(get_provider(name), attr)
    except Exception:  # the contract: a flag that raises gives the caller's default
        return default


def plugin_strip_env_keys() -> frozenset[str]:
    return frozenset().union(*(Traits.of(provider).strip_env_keys for provider in list_providers()))


def snapshot_registration(name: str, *, scope: str | None = None) -> TerminalEnvironmentProvider | None:
    return get_provider(name)


def restore_registration(
    name: str,
    current: TerminalEnvironmentProvider,
    previous: TerminalEnvironmentProvider | None,
    *,
    scope: str | None = None,
) -> bool:
    """Puts `previous` back, unless something has replaced `current` since."""
    if get_provider(name) is not current:
        return False
    providers = current_host().context.providers
    providers[:] = [provider for provider in providers if _key(provider.name) != _key(name)]
    providers += [previous] if previous else []
    return True


def registry_generation(*, scope: str | None = None) -> tuple[int, ...]:
    """Differs whenever the registrations do."""
    return tuple(map(id, list_providers()))


def _reset_for_tests() -> None:
    current_host().context.providers.clear()


def _providers() -> dict[str, TerminalEnvironmentProvider]:
    found = {_key(provider.name): provider for provider in current_host().context.providers}
    return dict(sorted(found.items()))


def _key(name: object) -> str:
    return name.strip().lower() if isinstance(name, str) else ""
