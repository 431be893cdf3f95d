"""What the container sees of the host: the project and the user's mounts, but never the profile."""

import csv
import io
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hermes_core.backends.docker.engine import Engine
from hermes_core.backends.docker.options import Option
from hermes_core.backends.docker.project import WORKSPACE, is_standard
from hermes_core.backends.docker.settings import Settings
from hermes_core.backends.engine.paths import host_path
from hermes_sdk import ConfigError

_MOUNT_SETTING = "terminal.docker_mount_cwd_to_workspace"


class Bind(NamedTuple):
    source: Path
    target: str
    setting: str
    flags: tuple[str, ...] = ()


def binds_of(settings: Settings) -> list[Bind]:
    """Every directory or file of the host that is mounted, whichever setting asks for it."""
    binds = [Bind(settings.workspace, WORKSPACE, _MOUNT_SETTING)] if settings.workspace else []
    extra = "terminal.docker_extra_args"
    volumes = [(volume, "terminal.docker_volumes") for volume in settings.volumes]
    volumes += [(option.value, extra) for option in settings.options if option.name == "volume"]
    for volume, setting in volumes:
        source, *rest = volume.split(":")
        if rest and source.startswith(("/", ".")):
            flags = tuple(",".join(rest[1:]).split(","))
            binds.append(Bind(host_path(source, settings.scope), rest[0], setting, flags))
    for fields in (mount_fields(option) for option in settings.options if option.name == "mount"):
        source = fields.get("source") or fields.get("src", "")
        target = fields.get("target") or fields.get("destination") or fields.get("dst")
        if fields.get("type") == "bind" and source and target:
            binds.append(Bind(host_path(source, settings.scope), target, extra, tuple(fields)))
    return binds


def mount_fields(option: Option) -> dict[str, str]:
    words = next(csv.reader(io.StringIO(option.value, newline="")), [])
    return {key.lower(): value for key, _, value in (word.partition("=") for word in words)}


def hidden_places(settings: Settings) -> dict[str, Path]:
    """Where a mount would show a profile or its credentials, and what lies there."""
    places: dict[str, Path] = {}
    private, binds = _private(settings), binds_of(settings)
    asked_for = {posixpath.normpath(bind.target) for bind in binds}
    for bind in binds:
        source = Path(os.path.realpath(bind.source))
        below = [path for path in private if source in path.parents]
        for path in below:
            place = posixpath.normpath(posixpath.join(bind.target, path.relative_to(source)))
            if place not in asked_for and not any(other in path.parents for other in below):
                places[place] = path
    return places


def refuse_mounts(settings: Settings, engine: Engine) -> None:
    if settings.workspace and settings.workspace.resolve() in _private(settings):
        raise ConfigError(
            f"{_MOUNT_SETTING} would mount the profile {settings.workspace}, which holds your credentials.",
            hint="Run hermes in a project, or set terminal.cwd to one.",
        )
    for bind in binds_of(settings) if engine.is_podman and engine.is_local else ():
        if not os.path.exists(bind.source):  # Docker makes it
            message = f"{bind.setting} mounts {bind.source}, which does not exist."
            raise ConfigError(message, hint="Create it, or correct the path.")


def mount_options(settings: Settings, engine: Engine) -> Iterator[str]:
    yield from (f"--volume={volume}" for volume in settings.volumes)
    if settings.workspace:
        yield _workspace_option(settings.workspace, settings, engine)
    for place, path in hidden_places(settings).items():
        if path.is_dir():
            # podman would fill it with a copy of what it covers.
            yield _mount("type=tmpfs", f"target={place}", "ro", *["notmpcopyup"] * engine.is_podman)
        else:
            yield _mount("type=bind", "source=/dev/null", f"target={place}", "ro")


def mount_notices(settings: Settings, engine: Engine) -> Iterator[str]:
    """For a container that is about to be made."""
    for bind in binds_of(settings):
        if not os.path.exists(bind.source):
            yield (
                f"{bind.setting} mounts {bind.source}, which did not exist on this machine, "
                f"so {bind.target} may be empty."
            )
        is_labelled = bind.setting == _MOUNT_SETTING or {"z", "Z", "relabel"} & set(bind.flags)
        if _needs_labels(settings, engine) and not is_labelled:
            yield f"SELinux may deny access to {bind.target}. If so, add :z to its mount in {bind.setting}."


def git_notices(settings: Settings) -> Iterator[str]:
    """Mounting the repository unasked would hand over its hooks, which run on the host."""
    if not (project := settings.workspace):
        return
    needed = _repository_of(project)
    if needed is None:
        above = next((parent for parent in project.parents if os.path.exists(parent / ".git")), None)
        if above and not os.path.exists(project / ".git") and not is_standard(above, settings.scope):
            yield (
                f"git does not work in {WORKSPACE}: {project} is only a part of the repository {above}. "
                "To mount all of it, set terminal.cwd to that directory."
            )
        return
    source, target = needed
    if not any(Path(target).is_relative_to(bind.target) for bind in binds_of(settings)):
        yield (
            f"git does not work in {WORKSPACE}: it is a linked worktree or a submodule, whose repository "
            f"is not mounted. To mount it, add {source}:{target} to terminal.docker_volumes."
        )


def _repository_of(project: Path) -> tuple[str, str] | None:
    """Where the repository that a `.git` file names is on the host, and where git looks for it inside."""
    try:
        named = os.fsdecode((project / ".git").read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return None
    shared = "../.." if os.path.exists(project / named / "commondir") else "."
    source, target = (os.path.normpath(os.path.join(base, named, shared)) for base in (project, WORKSPACE))
    return source, target


def _private(settings: Settings) -> list[Path]:
    """A .env may be a link to a file that lies elsewhere."""
    home = settings.scope.home
    root = home.parent.parent if home.parent.name == "profiles" else home
    profiles = dict.fromkeys([host_path("~/.hermes", settings.scope), root, home])
    paths = [*profiles, *(profile / ".env" for profile in profiles)]
    return [path.resolve() for path in paths if os.path.exists(path)]


def _needs_labels(settings: Settings, engine: Engine) -> bool:
    unconfined = any(
        option in (("security-opt", "label=disable"), ("security-opt", "label:disable"))
        or (option.name == "privileged" and not option.is_off)
        for option in settings.options
    )
    return engine.has_selinux and not unconfined


def _workspace_option(project: Path, settings: Settings, engine: Engine) -> str:
    fields = "type=bind", f"source={project}", f"target={WORKSPACE}"
    if not _needs_labels(settings, engine):
        return _mount(*fields)
    if is_standard(project, settings.scope):
        problem = "relabelling it would break other programs, such as sshd"
    elif engine.is_podman:
        return _mount(*fields, "relabel=shared")
    elif ":" in str(project):
        problem = "Docker cannot relabel a path with a colon"
    else:
        return f"--volume={project}:{WORKSPACE}:z"
    raise ConfigError(
        f"{_MOUNT_SETTING} cannot mount {project} under SELinux: {problem}.",
        hint="Set terminal.cwd to a project, "
        "or add --security-opt=label=disable to terminal.docker_extra_args.",
    )


def _mount(*fields: str) -> str:
    """Unlike --volume, --mount can name a directory with a colon or a comma in it."""
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return "--mount=" + line.getvalue().removesuffix("\r\n")
