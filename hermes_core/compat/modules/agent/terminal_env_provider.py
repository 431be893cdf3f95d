from hermes_core.compat.provider import AgentProvider as TerminalEnvironmentProvider

__all__ = ["TerminalEnvironmentProvider"]
