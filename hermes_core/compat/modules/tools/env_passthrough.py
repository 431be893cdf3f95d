from hermes_core.compat.host import current_host
from hermes_core.config.secrets import looks_secret


def get_all_passthrough() -> frozenset[str]:
    current_host().reads("TERMINAL_ENV_PASSTHROUGH")
    names = current_host().scope.get("terminal.env_passthrough")
    return frozenset(name for name in names if not _is_hermes_provider_credential(name))


def is_env_passthrough(var_name: str) -> bool:
    return var_name in get_all_passthrough()


def _is_hermes_provider_credential(name: str) -> bool:
    """Whether it is our credential or any backend's, which no command may get."""
    host = current_host()
    return name in host.secret_keys | host.credentials() or (
        name.startswith("HERMES_") and looks_secret(name)
    )
