"""The approval question, in a terminal."""

import sys

from hermes_core.cli.output import printable
from hermes_core.sessions import Approval, ApprovalRequest
from hermes_core.sessions.gate import Approve

_ANSWERS: dict[str, bool | Approval] = {
    **dict.fromkeys(("o", "once", "y", "yes"), True),
    **dict.fromkeys(("s", "session"), Approval.SESSION),
    **dict.fromkeys(("n", "no", ""), False),
}


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def approver(yes: bool) -> Approve | None:
    """Who answers: `--yes`, the person at the terminal, or nobody."""
    return (lambda request: True) if yes else ask_in_terminal if can_ask() else None


def ask_in_terminal(request: ApprovalRequest) -> bool | Approval:
    lines = [f"This command needs approval to run on {request.backend}, in {request.cwd}:"]
    lines += [f"    {line}" for line in request.command.split("\n")]
    lines += [f"  - {reason}" for reason in request.reasons]
    print(printable("\n".join(lines)), file=sys.stderr)
    while True:
        print("Run it? [o]nce, for this [s]ession, [N]o: ", end="", file=sys.stderr, flush=True)
        if (answer := sys.stdin.readline().strip().lower()) in _ANSWERS:
            return _ANSWERS[answer]
