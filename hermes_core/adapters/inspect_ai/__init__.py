"""`sandbox="hermes"` for inspect_ai, which finds it by its entry point."""

from hermes_core.adapters.common import needing_framework

with needing_framework("inspect-ai"):
    from hermes_core.adapters.inspect_ai.config import HermesConfig
    from hermes_core.adapters.inspect_ai.environment import HermesSandboxEnvironment

__all__ = ["HermesConfig", "HermesSandboxEnvironment"]
