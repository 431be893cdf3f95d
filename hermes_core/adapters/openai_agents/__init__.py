"""A sandbox client for the OpenAI Agents SDK."""

from hermes_core.extras import needing_extra

with needing_extra("openai-agents", __name__):
    from hermes_core.adapters.openai_agents.client import HermesSandboxClient, HermesSandboxClientOptions

__all__ = ["HermesSandboxClient", "HermesSandboxClientOptions"]
