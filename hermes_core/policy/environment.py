"""Which variables a child process gets. Every process that we spawn has its environment from here."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

import hermes_sdk
from hermes_core.config import Scope
from hermes_core.config.pins import holds_in_a_sandbox
from hermes_core.policy.credentials import may_be_credential
from hermes_core.policy.paths import runs_on_host
from hermes_sdk import Traits
from hermes_sdk.shell.state import is_variable_name, without_automatic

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
# Without these, nothing reaches the network. A password in one is masked, but it stays.
_PROXIES = frozenset({"ALL_PROXY", "FTP_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"})


def withheld_names(scope: Scope, secret_keys: Collection[str]) -> frozenset[str]:
    """What no child inherits. All but the `secret_keys` can be handed to commands by name."""
    copied = {
        name
        for name in scope.copied_names - _CLIENT_SETTINGS - scope.managed.env.variables.keys()
        if name.upper() not in _PROXIES and may_be_credential(name, scope.launch.environ[name])
    }
    return MODEL_PROVIDER_KEYS.union(secret_keys, copied)


def pinned_variables(scope: Scope, secret_keys: Collection[str], traits: Traits) -> dict[str, str]:
    """The variables for which a command may get no other value than the administrator's."""
    pinned = {
        name: variable.value
        for name, variable in scope.managed.env.variables.items()
        if is_variable_name(name) and (runs_on_host(traits) or holds_in_a_sandbox(name))
    }
    if traits.is_container:
        entries = scope.get("terminal.docker_env").items()
        pinned |= {name: value for name, value in entries if f"terminal.docker_env.{name}" in scope.pinned}
    withheld = withheld_names(scope, secret_keys)
    if scope.get("terminal.network") != "default":  # the administrator's proxy is then our proxy's upstream
        withheld |= {name for name in pinned if name.upper() in _PROXIES}
    return without_automatic({name: value for name, value in pinned.items() if name not in withheld})


def child_environment(scope: Scope, secret_keys: Collection[str], *, for_client: bool) -> dict[str, str]:
    """`for_client`: the process only carries commands to a sandbox, as docker and ssh do."""
    environ = _without_our_python(dict(scope.launch.environ), scope.launch.cwd)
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


def _without_our_python(environ: dict[str, str], cwd: Path) -> dict[str, str]:
    for name in ("PYTHONHOME", "__PYVENV_LAUNCHER__"):  # if these are set, we are running on that Python
        environ.pop(name, None)
    listed = environ.pop("PYTHONPATH", "").split(":")
    if theirs := ":".join(entry for entry in listed if not (entry and _holds_our_packages(cwd / entry))):
        environ["PYTHONPATH"] = theirs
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


def _holds_our_packages(directory: Path) -> bool:
    real = Path(os.path.realpath(directory))
    roots = Path(__file__).resolve().parents[2], Path(hermes_sdk.__file__).resolve().parents[1]
    return real in roots or (
        sys.prefix != sys.base_prefix and real.is_relative_to(Path(sys.prefix).resolve())
    )
