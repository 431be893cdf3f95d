"""`sandbox="hermes"` for inspect_ai, which finds it by its entry point."""

from hermes_core.extras import needing_extra

with needing_extra("inspect-ai", __name__):
    from hermes_core.adapters.inspect_ai.config import HermesConfig
    from hermes_core.adapters.inspect_ai.environment import HermesSandboxEnvironment

__all__ = ["HermesConfig", "HermesSandboxEnvironment"]
