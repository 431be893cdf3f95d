"""One row of doctor's report."""

from dataclasses import asdict, dataclass
from typing import Literal

from hermes_sdk import HermesError

Level = Literal["ok", "warning", "error"]


@dataclass(frozen=True)
class Finding:
    level: Level
    """`error` means that commands could not run as configured."""
    label: str
    detail: str = ""
    remedy: str = ""

    @classmethod
    def of(cls, error: BaseException, level: Level, label: str, remedy: str) -> "Finding":
        """`remedy` stands in where the error brings none."""
        if isinstance(error, HermesError):
            return cls(level, label, error.message, error.hint or remedy)
        return cls(level, label, f"{type(error).__name__}: {error}", remedy)

    def as_dict(self) -> dict[str, str]:
        return asdict(self)
