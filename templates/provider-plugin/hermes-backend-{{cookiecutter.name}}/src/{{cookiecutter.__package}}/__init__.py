"""The {{ cookiecutter.name }} backend. As generated it runs commands on this host."""

{% if cookiecutter.transport == "oneshot" -%}
import subprocess
{% endif -%}
from typing import Any

{% if cookiecutter.transport == "stream" -%}
from hermes_sdk import Capability, Stream, StreamEnvironment, TerminalEnvironmentProvider, hookimpl


class {{ cookiecutter.__class }}Sandbox(StreamEnvironment):
    def start(self, argv: list[str]) -> Stream:
        # REPLACE THIS: start `argv` in your sandbox, with its input and output as the stream.
        # With a command-line client: self.spawn(["your-cli", "exec", "-i", SANDBOX, "--", *argv])
        return self.spawn(argv)
{%- else -%}
from hermes_sdk import Capability, OneShotEnvironment, TerminalEnvironmentProvider, hookimpl


class {{ cookiecutter.__class }}Sandbox(OneShotEnvironment):
    def run(self, command: str, timeout: float) -> tuple[bytes, int]:
        # REPLACE THIS: run the sh command line in your sandbox, and return its output and exit code.
        done = subprocess.run(
            command, shell=True, input=b"", capture_output=True, timeout=timeout, env=self.scope.environ
        )
        return done.stdout + done.stderr, done.returncode
{%- endif %}


class {{ cookiecutter.__class }}Provider(TerminalEnvironmentProvider):
    name = "{{ cookiecutter.name }}"
    default_cwd = "~"

    # True when commands run on another system. Prompts then describe that one.
    is_remote = False
    # True when the sandbox has a file system of its own. You then get `container_config`.
    is_container = False
    # True only when no command can change the host. It switches approvals off.
    skip_container_guards = False
    # Where the host's cache is copied to inside, such as "~/.hermes". None when host paths work as they are.
    cache_path_base = None
    # Your credentials, hidden from commands on every backend. List them in plugin.yaml too.
    strip_env_keys = frozenset({"{{ cookiecutter.__prefix }}_TOKEN"})
    # True when clean-up destroys a non-persistent sandbox, so that sessions must not share one.
    session_isolated_when_nonpersistent = False

{% if cookiecutter.transport == "stream" %}    # Add Capability.PARALLEL if a second `start` reaches the same sandbox, as `docker exec` does.
    # Leave it out if each `start` makes a new sandbox, as `docker run` and `bwrap` do.
    capabilities: frozenset[Capability] = frozenset()
{%- else %}    # A second `run` reaches the same sandbox while the first is under way. Without this, calls take turns.
    capabilities = frozenset({Capability.PARALLEL})
{%- endif %}

    def create_environment(self, *, cwd: str, timeout: float, **kwargs: Any) -> {{ cookiecutter.__class }}Sandbox:
        # kwargs holds task_id, which names the sandbox, and image and container_config.
        env = {"{{ cookiecutter.__prefix }}_REGION": self.scope.settings.get("region", "default")}
        return {{ cookiecutter.__class }}Sandbox(cwd=cwd, timeout=timeout, env=env, scope=self.scope)

    def setup_instructions(self) -> list[str]:
        return ["Put {{ cookiecutter.__prefix }}_TOKEN in your profile's .env, or run `hermes setup`."]

    def doctor_checks(self) -> list[tuple[bool, str, str]]:
        # Once your service needs the token, make this row fail without it, and is_available() too.
        token = "set" if self.scope.secret("{{ cookiecutter.__prefix }}_TOKEN") else "not set"
        return [*super().doctor_checks(), (True, "API token", token)]


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [{{ cookiecutter.__class }}Provider()]
