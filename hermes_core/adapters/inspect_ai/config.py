"""What an eval asks of its sandbox, in any of the forms that inspect_ai has for it."""

import re
from pathlib import Path
from typing import Any, Self

from inspect_ai.util import ComposeBuild, ComposeConfig, is_compose_yaml, is_dockerfile, parse_compose_yaml
from pydantic import BaseModel, model_validator

from hermes_sdk import InputError, Unsupported

_TRANSLATED = {"image", "build", "working_dir", "environment", "cpus", "mem_limit"}
_WITHOUT_EFFECT = {"init", "stdin_open", "tty", "stop_grace_period"}
_KEEPS_ALIVE = re.compile(r"tail -f /dev/null|sleep (inf|infinity)")
_MIB = {"": 2**-20, "k": 2**-10, "m": 1, "g": 2**10}


class HermesConfig(BaseModel, frozen=True, extra="forbid"):
    """The sandbox of each sample. What is left out comes from the profile, and a pin refuses any change.

    Args:
        backend: The backend to use in place of the configured one.
        profile: The profile whose settings apply.
        image: The image to start from.
        build: A directory to build the image from, in place of `image`.
        dockerfile: The file to build it with, if that is not the Dockerfile in that directory.
        cwd: Where commands start.
        env: Variables for every command.
        network: False takes the network from the sandbox, but not from the build.
        settings: Settings that beat config.yaml, such as `{"terminal.container_memory": 1024}`.
    """

    backend: str | None = None
    profile: str | None = None
    image: str | None = None
    build: str | None = None
    dockerfile: str | None = None
    cwd: str | None = None
    env: dict[str, str] = {}
    network: bool = True
    settings: dict[str, Any] = {}

    @model_validator(mode="after")
    def _has_one_image(self) -> Self:
        if (self.build and self.image) or (self.dockerfile and not self.build):
            raise ValueError("Give either `image` or `build`, and `dockerfile` only with `build`.")
        return self

    def __hash__(self) -> int:
        """inspect_ai keys by configuration, and a dict has no hash."""
        return hash((self.backend, self.profile, self.image, self.build))


def resolved(config: BaseModel | str | None) -> HermesConfig:
    if config is None or isinstance(config, HermesConfig):
        return config or HermesConfig()
    if isinstance(config, ComposeConfig):
        return _from_compose(config, Path())
    if not isinstance(config, str):
        raise InputError(f"The hermes sandbox takes no {type(config).__name__}.", hint="Pass a HermesConfig.")
    if is_dockerfile(config):
        return HermesConfig(build=str(Path(config).parent), dockerfile=config)
    if is_compose_yaml(config):
        return _from_compose(parse_compose_yaml(config), Path(config).parent)
    return HermesConfig(image=config)


def _from_compose(compose: ComposeConfig, directory: Path) -> HermesConfig:
    """A key that is not carried out is refused, since the eval would then measure something else."""
    if len(compose.services) != 1:
        raise _unsupported(f"{len(compose.services)} services")
    if "$" in compose.model_dump_json():
        raise _unsupported("variables")
    [service] = compose.services.values()
    given = service.model_dump(exclude_none=True, by_alias=True)
    settings: dict[str, Any] = {}
    if service.network_mode == "none":
        del given["network_mode"]
    command = service.command or ""
    if _KEEPS_ALIVE.fullmatch(command if isinstance(command, str) else " ".join(command)):
        del given["command"]
    if rest := [
        key for key in given if key not in _TRANSLATED | _WITHOUT_EFFECT and not key.startswith("x-")
    ]:
        raise _unsupported(", ".join(f"`{key}`" for key in rest))
    if service.cpus:
        settings["terminal.container_cpu"] = service.cpus
    if service.mem_limit:
        settings["terminal.container_memory"] = _mebibytes(service.mem_limit)
    return HermesConfig(
        **(_build(service.build, directory) if service.build else {"image": service.image}),
        cwd=service.working_dir,
        env=_variables(service.environment or {}),
        network=service.network_mode != "none",
        settings=settings,
    )


def _build(build: ComposeBuild | str, directory: Path) -> dict[str, Any]:
    build = ComposeBuild(context=build) if isinstance(build, str) else build
    if build.no_cache or build.pull:
        raise _unsupported("`no_cache` or `pull`")
    context = directory / (build.context or ".")
    return {"build": str(context), "dockerfile": str(context / (build.dockerfile or "Dockerfile"))}


def _variables(entries: list[str] | dict[str, str | None]) -> dict[str, str]:
    if isinstance(entries, list):
        entries = {
            name: value if has else None for name, has, value in (each.partition("=") for each in entries)
        }
    if None in entries.values():
        raise _unsupported("variables that take their value from the host")
    return {name: value or "" for name, value in entries.items()}


def _mebibytes(size: str) -> int:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmg]?)b?", size.lower())):
        raise InputError(f"The mem_limit {size!r} is not a size.", hint="Write it as 512m or 2g.")
    return max(1, round(float(found[1]) * _MIB[found[2]]))


def _unsupported(what: str) -> Unsupported:
    return Unsupported(
        f"The hermes sandbox cannot run a compose file with {what}.",
        hint="Describe the sandbox with a HermesConfig, or use inspect's docker sandbox.",
    )
