from hermes_core.compat.host import current_host


def get_secret(name: str, default: str | None = None) -> str | None:
    value = current_host().variable(name)
    return default if value is None else value


def get_secret_str(name: str, default: str = "") -> str:
    return get_secret(name, default) or ""
