"""Which variables a child process gets. Every process that we spawn has its environment from here."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from hermes_core.config import Scope

OWN_CREDENTIALS = frozenset({"HERMES_SERVER_TOKEN"})

_MODEL_PROVIDERS = """
    AI_GATEWAY ANTHROPIC AZURE_OPENAI CEREBRAS CO COHERE DASHSCOPE DEEPINFRA DEEPSEEK FIREWORKS GEMINI GLM
    GOOGLE GROQ KIMI MINIMAX MISTRAL MOONSHOT NOUS NVIDIA OLLAMA OPENAI OPENROUTER PERPLEXITY TOGETHER XAI ZAI
"""
MODEL_PROVIDER_KEYS = frozenset(
    {f"{provider}_API_KEY" for provider in _MODEL_PROVIDERS.split()}
    | {
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "HF_TOKEN",
    }
)

# These say which engine a client talks to. Dropping one would send commands somewhere else.
_CLIENT_SETTINGS = frozenset(
    {"CONTAINER_HOST", "DOCKER_CERT_PATH", "DOCKER_CONFIG", "DOCKER_CONTEXT", "DOCKER_HOST"}
    | {"DOCKER_TLS_VERIFY", "KUBECONFIG", "SSH_AUTH_SOCK"}
)
# A .env that names one of these must not take the inherited one away.
_ESSENTIAL = _CLIENT_SETTINGS | {
    "HOME",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "USER",
}


def withheld_names(scope: Scope, secret_keys: Collection[str]) -> frozenset[str]:
    """What no child inherits. All but the `secret_keys` can be handed to commands by name."""
    managed = {name for name, variable in scope.variables.items() if variable.source == "managed"}
    return MODEL_PROVIDER_KEYS.union(secret_keys, scope.dotenv_names - _ESSENTIAL - managed)


def child_environment(scope: Scope, secret_keys: Collection[str], *, for_client: bool) -> dict[str, str]:
    """`for_client`: the process only carries commands to a sandbox, as docker and ssh do."""
    environ = _without_our_python(dict(scope.launch.environ))
    for name, variable in scope.variables.items():
        if variable.source == "managed" or (for_client and name in _CLIENT_SETTINGS):
            environ[name] = variable.value
    for name in withheld_names(scope, secret_keys):
        environ.pop(name, None)
    return environ


def passed_through(scope: Scope, secret_keys: Collection[str]) -> dict[str, str]:
    """The variables that `terminal.env_passthrough` hands to commands."""
    names = [name for name in scope.get("terminal.env_passthrough") if name not in secret_keys]
    found = {name: scope.variable(name, from_project=names) for name in names}
    return {name: variable.value for name, variable in found.items() if variable}


def _without_our_python(environ: dict[str, str]) -> dict[str, str]:
    for name in ("PYTHONPATH", "PYTHONHOME", "__PYVENV_LAUNCHER__"):
        environ.pop(name, None)
    if sys.prefix == sys.base_prefix:
        return environ
    ours = {os.path.normpath(sys.prefix)}
    if (active := environ.get("VIRTUAL_ENV")) and Path(active).resolve() == Path(sys.prefix).resolve():
        ours.add(os.path.normpath(environ.pop("VIRTUAL_ENV")))
        environ.pop("VIRTUAL_ENV_PROMPT", None)
    if "PATH" in environ:
        scripts = {f"{prefix}/bin" for prefix in ours}
        entries = [entry for entry in environ["PATH"].split(":") if entry.rstrip("/") not in scripts]
        environ["PATH"] = ":".join(entries) or os.defpath
    return environ
