"""What can be wrong with settings, and how much it matters."""

from typing import Literal, NamedTuple

from hermes_sdk import ConfigError

Level = Literal[
    "note",  # shown by doctor and `config check` only
    "once",  # shown by the first command of a process
    "warning",  # shown by every command
    "error",  # the same, and doctor fails
    "refusal",  # the same, and no command may run
    "fatal",  # there are no settings to use
]


class Problem(NamedTuple):
    level: Level
    message: str
    hint: str = ""
    path: tuple[str, ...] = ()
    """The key whose value was left out, if it is about one."""
    unknown: tuple[str, ...] = ()
    """The key that is no setting of ours, if that is all. It may yet be a plugin's."""

    @classmethod
    def of(cls, error: ConfigError, path: tuple[str, ...] = ()) -> "Problem":
        return cls("fatal", error.message, error.hint, path)

    @property
    def is_error(self) -> bool:
        return self.level in ("error", "refusal", "fatal")

    @property
    def stops_commands(self) -> bool:
        return self.level in ("refusal", "fatal")

    def eased(self, level: Level, consequence: str) -> "Problem":
        return self._replace(level=level, message=f"{self.message} {consequence}")

    def as_error(self) -> ConfigError:
        return ConfigError(self.message, hint=self.hint)

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class PinnedError(ConfigError):
    """The administrator has decided this."""

    @classmethod
    def about(cls, key: str, file: object, *, verb: str = "set", hint: str = "") -> "PinnedError":
        return cls(
            f"Cannot {verb} '{key}': it is managed by your administrator ({file}) and cannot be changed.",
            hint=hint,
        )
