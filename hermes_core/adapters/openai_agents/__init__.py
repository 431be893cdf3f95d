"""A sandbox client for the OpenAI Agents SDK."""

from hermes_core.adapters.common import needing_framework

with needing_framework("openai-agents"):
    from hermes_core.adapters.openai_agents.client import HermesSandboxClient, HermesSandboxClientOptions

__all__ = ["HermesSandboxClient", "HermesSandboxClientOptions"]
