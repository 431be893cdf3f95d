"""What a check is, and all that writing one takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hermes_sdk.provider import Capability
from hermes_sdk.testing.failures import Failure, NotTried, Skip, describe, require, show
from hermes_sdk.testing.trial import Trial

__all__ = ["Check", "Failure", "Group", "NotTried", "Skip", "Step", "describe", "require", "show"]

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
        needs: The capability that it proves. It is skipped for a backend that does not declare it.
    """

    id: str
    level: Level
    title: str
    fix: str
    body: Callable[..., None]
    needs: Capability | None = None


@dataclass(frozen=True)
class Step:
    """One command of a script, and its result. None accepts any output, or any code but 0."""

    command: str
    output: str | None = ""
    code: int | None = 0
    options: Mapping[str, Any] | None = None


class Group(list[Check]):
    """The checks of one subject. Their ids are `name.check`, and `fix` is their usual remedy.

    With `needs`, here or on one check, a backend that does not declare that capability is not tried.
    """

    def __init__(self, name: str, *, fix: str, needs: Capability | None = None) -> None:
        super().__init__()
        self.name = name
        self.fix = fix
        self.needs = needs

    def add(
        self, level: Level = "required", *, fix: str = "", needs: Capability | None = None
    ) -> Callable[[Body], Body]:
        """Decorates a check. The function's name gives the id, and its docstring the title."""

        def register(body: Body) -> Body:
            check_id, title = f"{self.name}.{body.__name__}", body.__doc__ or ""
            self.append(Check(check_id, level, title, fix or self.fix, body, needs or self.needs))
            return body

        return register

    def script(self, name: str, title: str, *steps: Step, level: Level = "required", fix: str = "") -> None:
        """Adds a check that runs commands one after another and compares their results."""

        def body(trial: Trial) -> None:
            box = trial.sandbox()
            for step in steps:
                box.expect(step.command, step.output, step.code, **(step.options or {}))

        self.append(Check(f"{self.name}.{name}", level, title, fix or self.fix, body, self.needs))
