"""The {{ cookiecutter.name }} backend. As generated it runs commands on {{ "the stand-in in tests/" if cookiecutter.__api else "this host" }}."""

{% if cookiecutter.transport == "oneshot" -%}
import subprocess
{% elif cookiecutter.__api -%}
from contextlib import suppress
{% endif -%}
from typing import Any

{% if cookiecutter.__api -%}
from hermes_sdk import Capability, HermesError, SandboxGone, SandboxInfo, TerminalEnvironmentProvider, hookimpl

from .api import Api
from .sandbox import Sandbox, route_of
{%- elif cookiecutter.transport == "stream" -%}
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
    is_remote = {{ "True" if cookiecutter.__api else "False" }}
    # True when the sandbox has a file system of its own. You then get `container_config`.
    is_container = False
    # True only when no command can change the host. It switches approvals off.
    skip_container_guards = False
    # Where the host's cache is copied to inside, such as "~/.hermes". None when host paths work as they are.
    cache_path_base = None
    # Your credentials, hidden from commands on every backend. List them in plugin.yaml too.
    strip_env_keys = frozenset({"{{ cookiecutter.__prefix }}_TOKEN"})
    # True when clean-up destroys a non-persistent sandbox, so that sessions must not share one.
    session_isolated_when_nonpersistent = {{ "True" if cookiecutter.__api else "False" }}

{% if cookiecutter.__api %}    # Keep what your service can do. The SDK has a slower way for each, and the kit checks what you keep.
    capabilities = frozenset({Capability.PARALLEL, Capability.FILES, Capability.STDERR})

    async def create_environment(
        self,
        *,
        cwd: str,
        timeout: float,
        task_id: str = "default",
        **kwargs: Any,
    ) -> Sandbox:
        # With is_container, container_config also has the sizes, and kwargs has the image.
        config = kwargs.get("container_config") or self.scope.terminal
        persistent = config.get("container_persistent", True)
        region = self.scope.settings.get("region", "default")
        env = {"{{ cookiecutter.__prefix }}_REGION": region}
        api = Api(self.scope)
        sandbox = Sandbox(api, task_id, persistent, cwd=cwd, timeout=timeout, env=env, scope=self.scope)
        try:
            # Creates the sandbox, or joins the one of that name. Only that makes it safe to repeat.
            await api.request("PUT", sandbox.route, json={"task_id": task_id, "region": region})
        except BaseException:  # a cancel too
            await api.close()
            raise
        return sandbox

    async def list_sandboxes(self) -> list[SandboxInfo]:
        async with Api(self.scope) as api:
            found = (await api.request("GET", "/sandboxes")).json()
        return [SandboxInfo(each["task_id"], each["state"], each["region"]) for each in found]

    async def remove_sandbox(self, task_id: str) -> None:
        async with Api(self.scope) as api:
            with suppress(SandboxGone):
                await api.request("DELETE", route_of(task_id))

    def probe(self) -> tuple[str, str]:
        # Quick and offline: it runs before every sandbox and for every list of backends.
        try:
            Api(self.scope)
        except HermesError as error:
            return "needs_setup", f"{error.message} {error.hint}"
        return "ready", ""

    def is_available(self) -> bool:
        return self.probe()[0] == "ready"

    async def doctor_checks(self) -> list[tuple[bool, str, str]]:
        try:
            await self.list_sandboxes()
        except HermesError as error:
            return [(False, "The service accepts the token", f"{error.message} {error.hint}")]
        return [(True, "The service accepts the token", "")]

    def setup_instructions(self) -> list[str]:
        return ["Put {{ cookiecutter.__prefix }}_TOKEN in your profile's .env, or run `hermes setup`."]
{%- else %}
{%- if cookiecutter.transport == "stream" %}    # Add Capability.PARALLEL if a second `start` reaches the same sandbox, as `docker exec` does.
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
{%- endif %}


@hookimpl
def hermes_terminal_providers() -> list[TerminalEnvironmentProvider]:
    return [{{ cookiecutter.__class }}Provider()]
