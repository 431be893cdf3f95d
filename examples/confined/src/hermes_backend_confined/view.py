"""What a command sees of this machine, as bubblewrap's mounts."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hermes_backend_confined.git import Repository
from hermes_sdk import ConfigError, ProviderScope

_PROGRAMS = "usr bin sbin lib* nix/store"
# Not all of /etc, which holds keys and the passwords of package mirrors too.
_ETC = """
    alternatives ld.so.* passwd group nsswitch.conf hosts localtime timezone os-release debian_version
    mime.types protocols services terminfo inputrc fonts magic vim perl python3* java* R php
    ssl/certs ssl/openssl.cnf ca-certificates crypto-policies pki/ca-trust pki/tls/certs pki/tls/cert.pem
"""
_SYSTEMS_OWN = [Path("/", name) for name in ("usr", "etc", "run", "var/run", "var/lib", "proc", "sys", "tmp")]


def system() -> list[str]:
    found = [path for pattern in _PROGRAMS.split() for path in Path("/").glob(pattern)]
    found += [path for pattern in _ETC.split() for path in Path("/etc").glob(pattern)]
    mounts = [word for path in found if path.exists() for word in ("--ro-bind", str(path), str(path))]
    return [*mounts, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"]


class View:
    """Raises `ConfigError` for a project or a setting that would show too much."""

    def __init__(self, start: str, scope: ProviderScope) -> None:
        self._scope = scope
        self.home = Path(scope.environ.get("HOME") or Path.home())
        profiles = scope.home.parent
        own = (
            scope.home,
            self.home / ".hermes",
            profiles.parent if profiles.name == "profiles" else scope.home,
        )
        managed = Path(scope.environ.get("HERMES_MANAGED_DIR") or "/etc/hermes")
        self._hidden = {path.resolve() for path in (*own, managed) if path.is_dir()}
        self.start = self._absolute(start)
        self.project = self._project()
        self._readable, self._writable = self._listed("readable"), self._listed("writable")

    def mounts(self, repository: Repository) -> tuple[list[str], list[Path]]:
        """The arguments, and the paths that they make read-only within what is writable."""
        writable = {self.project, *(path.resolve() for path in self._writable)}
        writable |= {repository.common} if repository.common else set()
        shown = {path.resolve(): "--ro-bind" for path in self._readable} | dict.fromkeys(writable, "--bind")
        real = {path.resolve() for path in repository.sensitive() if path.exists()}
        guarded = [path for path in real - writable if _within(path, writable)]
        # A mount point cannot be renamed, and so neither can anything between the project and these.
        between = {parent for path in guarded for parent in path.parents if _within(parent, writable)}
        shown |= {path: "--bind" for path in between if not _within(path, guarded)}
        shown |= dict.fromkeys(guarded, "--ro-bind")

        mounts = {path: [how, str(path), str(path)] for path, how in shown.items()}
        mounts |= {path: ["--tmpfs", str(path)] for path in self._hidden if _within(path, shown)}
        for path in _sockets():
            if _within(path, shown) and not _within(path, self._hidden):
                mounts[path] = ["--ro-bind", os.devnull, str(path)]
        if self.home != Path("/"):
            mounts[self.home] = ["--tmpfs", str(self.home)]
        for path in (self.start, *self._readable, *self._writable):
            if path != path.resolve() and not _within(path, shown):
                mounts[path] = ["--symlink", str(path.resolve()), str(path)]
        arguments = [word for path in sorted(mounts) for word in mounts[path]]
        return [*system(), *arguments, "--remount-ro", "/"], guarded

    def _project(self) -> Path:
        """The repository around the start, or else the start itself."""
        start = self.start.resolve()
        if why := self._against(start):
            raise ConfigError(
                f"The confined backend does not take {start} as a project: {why}.",
                hint="Start in a project's directory, or set terminal.cwd to one.",
            )
        around = (path for path in (start, *start.parents) if (path / ".git").exists())
        return next((path for path in around if not self._against(path)), start)

    def _listed(self, name: str) -> list[Path]:
        paths = [self._absolute(str(entry)) for entry in self._scope.settings.get(name) or ()]
        for path in paths:
            why = self._against(path.resolve())
            if path.is_relative_to(self.project) and not path.resolve().is_relative_to(self.project):
                why = "it is a link in the project, which a command could point elsewhere"
            if why:
                raise ConfigError(
                    f"plugins.entries.confined.settings.{name} cannot hold {path}: {why}.",
                    hint="Name the very directory that commands need.",
                )
        return paths

    def _against(self, path: Path) -> str:
        if not path.exists():
            return "it does not exist"
        if self.home.resolve().is_relative_to(path):
            return "your whole home would be in sight"
        if any(directory.is_relative_to(path) for directory in _SYSTEMS_OWN):
            return "it is the system's"
        return "it holds Hermes's own files" if _within(path, self._hidden) else ""

    def _absolute(self, text: str) -> Path:
        path = self.home / text[2:] if f"{text}/".startswith("~/") else self._scope.launch_dir / text
        return Path(os.path.abspath(path))


def _within(path: Path, directories: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, directories))


def _sockets() -> set[Path]:
    """Those that something listens on now. Even a read-only mount would let a command connect."""
    found = set()
    for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines():
        name = "".join(line.split(maxsplit=7)[7:])
        with suppress(OSError):
            if name.startswith("/") and Path(name).is_socket():
                found.add(Path(name).resolve())
    return found
