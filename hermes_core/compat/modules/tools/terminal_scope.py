from hermes_core.compat.modules.agent.secret_scope import get_secret_str


class TerminalPolicyUnavailable(RuntimeError):
    """Never raised here: unreadable settings stop a session before any plugin is called."""


def terminal_env(name: str, default: str = "") -> str:
    return get_secret_str(name, default)
