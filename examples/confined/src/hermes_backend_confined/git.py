"""The files of a repository that make the host's git run a program."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from hermes_sdk import ProviderScope
from hermes_sdk.host import run_client

_SETTINGS = r"^(user\.(name|email)|core\.hookspath|extensions\.worktreeconfig|include(if\..*)?\.path)$"


class Repository:
    """It is read on the host. Reading git's settings runs nothing."""

    def __init__(self, project: Path, scope: ProviderScope) -> None:
        self._project = project
        self.common = _common_directory(project)
        self._settings: list[tuple[Path, str, str]] = []
        if shutil.which("git", path=scope.environ.get("PATH")):
            argv = ["git", "-C", str(project), "config", "-z", "--show-origin", "--get-regexp", _SETTINGS]
            fields = run_client(argv, scope, timeout=20).stdout.split("\0")
            for origin, entry in zip(fields[::2], fields[1::2], strict=False):
                key, _, value = entry.partition("\n")
                self._settings.append((project / origin.removeprefix("file:"), key, value))

    @property
    def _has_worktree_config(self) -> bool:
        return any(key == "extensions.worktreeconfig" for _, key, _ in self._settings)

    @property
    def identity(self) -> dict[str, str]:
        """Variables that let git commit as the user, whose ~/.gitconfig is out of sight."""
        found = {key: value for _, key, value in self._settings if key.startswith("user.")}
        variables = {"GIT_CONFIG_COUNT": str(len(found))}
        for number, (key, value) in enumerate(found.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables

    def sensitive(self) -> Iterator[Path]:
        """Hooks, settings, and the files that say where those are. It makes a missing .git/hooks."""
        if (self._project / ".git").is_file():
            yield self._project / ".git"
        for directory in self._directories():
            (directory / "hooks").mkdir(exist_ok=True)
            yield from (directory / "hooks", directory / "config", directory / "config.worktree")
            yield from (hook for hook in (directory / "hooks").iterdir() if hook.is_symlink())
            for worktree in directory.glob("worktrees/*"):
                yield from (worktree / name for name in ("commondir", "gitdir", "config.worktree"))
        if self.common and (listed := self._project / ".gitmodules").is_file():
            lines = (line.partition("=") for line in listed.read_text(errors="replace").splitlines())
            pointers = (
                self._project / path.strip() / ".git" for key, _, path in lines if key.strip() == "path"
            )
            yield from filter(Path.is_file, pointers)
        for origin, key, value in self._settings:
            if key == "core.hookspath":  # husky's `_` only calls the scripts beside it
                hooks = self._project / Path(value).expanduser()
                yield hooks.parent if hooks.name == "_" else hooks
            elif key.startswith("include"):
                yield origin.parent / Path(value).expanduser()

    def redirections(self) -> list[Path]:
        """Names that are not there, and through which git would take its settings from elsewhere."""
        names = [directory / "commondir" for directory in self._directories()]
        if self.common:  # read only where the config asks for it, as sparse checkouts do
            owners = [self.common, *self.common.glob("worktrees/*")]
            names += [each / "config.worktree" for each in owners if self._has_worktree_config]
        return [path for path in names if not path.exists()]

    def _directories(self) -> list[Path]:
        """The repository's own, and those of its submodules."""
        found, waiting = [], [self.common] if self.common else []
        while waiting:
            if ((directory := waiting.pop()) / "HEAD").is_file():
                found.append(directory)
                directory /= "modules"
            if directory.is_dir():
                waiting += [each for each in directory.iterdir() if each.is_dir() and not each.is_symlink()]
        return found


def _common_directory(project: Path) -> Path | None:
    """A linked worktree's counts only if it points back, since a command may have written the pointer."""
    dot_git = project / ".git"
    if not dot_git.is_file():
        return dot_git if dot_git.is_dir() and not dot_git.is_symlink() else None
    try:
        own = (project / dot_git.read_text().removeprefix("gitdir:").strip()).resolve()
        points_back = (own / (own / "gitdir").read_text().strip()).resolve() == dot_git
    except (OSError, ValueError):
        return None
    return own.parent.parent if points_back and own.parent.name == "worktrees" else None
