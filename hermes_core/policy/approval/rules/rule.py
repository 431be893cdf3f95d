"""One row of the table, and the phrases that rows of several topics share."""

from collections.abc import Callable
from typing import NamedTuple

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.words import Arguments


class Rule(NamedTuple):
    """Matches when every field that is given does."""

    command: str
    """The program, then its subcommands. `|` parts alternatives, and capitals are roles from `context`.

    A subcommand may hold `*`, and `...` stands for any operands.
    """
    options: str = ""
    """Any of these options."""
    operand: str = ""
    """Any operand that this regular expression matches in full."""
    text: str = ""
    """A regular expression found in the command, with the variables that are set in front of it."""
    unless: str = ""
    """None of these options."""
    unless_text: str = ""
    """A regular expression that is not found there."""
    condition: Callable[[Command, Arguments], bool] | None = None


Table = dict[str, list[Rule]]

DRY = "-n --dry-run"
INTERPRETERS = "python|perl|ruby|node|php|pwsh"
PRODUCTION = r"(?i)(?<![a-z])(?<!non-)(?<!pre-)(prod|production|prd)(db)?(?![a-z])"
THIS_MACHINE = r"\b(localhost|127\.0\.0\.1|0\.0\.0\.0|host\.docker\.internal|localstack)\b|\[::1\]"
DEVELOPMENT = (
    rf"(?i)^(?!.*\bprod).*({THIS_MACHINE}"
    r"|(?<![a-z])(dev|development|local|test(ing)?|minikube|docker-desktop)(?![a-z])"
    r"|\b(kind|k3d)-)"
)
