from hermes_core.compat.provider import AgentProvider as ProviderBase

__all__ = ["ProviderBase"]
