"""What a check is, and all that writing one takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hermes_sdk.testing.failures import Failure, Skip, describe, require, show
from hermes_sdk.testing.trial import Trial

__all__ = ["Check", "Failure", "Group", "Skip", "Step", "describe", "require", "show"]

Level = Literal["required", "full", "advice"]
Body = Callable[[Trial], None]


@dataclass(frozen=True)
class Check:
    """One thing that the kit expects of a backend.

    Args:
        id: Its name in reports and in `expected_failures`, such as `bytes.utf8`.
        level: The lowest level that a failure fails. `advice` fails none.
        title: What it expects, in a sentence.
        fix: What a vendor usually does about a failure.
        body: Its code, which only the kit calls.
    """

    id: str
    level: Level
    title: str
    fix: str
    body: Callable[..., None]


@dataclass(frozen=True)
class Step:
    """One command of a script, and its result. None accepts any output, or any code but 0."""

    command: str
    output: str | None = ""
    code: int | None = 0
    options: Mapping[str, Any] | None = None


class Group(list[Check]):
    """The checks of one subject. Their ids are `name.check`, and `fix` is their usual remedy."""

    def __init__(self, name: str, *, fix: str) -> None:
        super().__init__()
        self.name = name
        self.fix = fix

    def add(self, level: Level = "required", *, fix: str = "") -> Callable[[Body], Body]:
        """Decorates a check. The function's name gives the id, and its docstring the title."""

        def register(body: Body) -> Body:
            self.append(
                Check(f"{self.name}.{body.__name__}", level, body.__doc__ or "", fix or self.fix, body)
            )
            return body

        return register

    def script(self, name: str, title: str, *steps: Step, level: Level = "required", fix: str = "") -> None:
        """Adds a check that runs commands one after another and compares their results."""

        def body(trial: Trial) -> None:
            box = trial.sandbox()
            for step in steps:
                box.expect(step.command, step.output, step.code, **(step.options or {}))

        self.append(Check(f"{self.name}.{name}", level, title, fix or self.fix, body))
