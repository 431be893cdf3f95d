"""Turns the errors of a real run into probe results and doctor rows, so that all three say the same."""

from collections.abc import Callable

from hermes_sdk import HermesError, ProviderScope

Row = tuple[bool, str, str]
_STOCK_LIMITS = {
    "container_cpu": 1,
    "container_memory": 5120,
    "container_disk": 51200,
    "docker_pids_limit": 1024,
}


def check(label: str, step: Callable[[], str]) -> Row:
    try:
        return True, label, step()
    except HermesError as error:
        return False, label, f"{error.message} {error.hint}".strip()


def until_failure(steps: dict[str, Callable[[], str]]) -> list[Row]:
    """Each step needs the ones before it, so one cause gives one failing row."""
    rows = []
    for label, step in steps.items():
        rows.append(check(label, step))
        if not rows[-1][0]:
            break
    return rows


def status(failure: str, step: Callable[[], str]) -> tuple[str, str]:
    ok, _, detail = check("", step)
    return "ready" if ok else failure, detail


def sentence(text: str) -> str:
    """A client's words, as the end of a one-line message."""
    words = " ".join(text.split()).rstrip(".") or "it gave no reason"
    return words if words.endswith(("?", "!")) else words + "."


def is_chosen(key: str, value: float, scope: ProviderScope) -> bool:
    """Only doctor mentions a limit that nobody asked for."""
    return value not in (0, _STOCK_LIMITS[key]) or (value != 0 and f"terminal.{key}" in scope.pinned)


def not_enforced(key: str, value: float, reason: str) -> str:
    return f"terminal.{key} ({value:g}) is not enforced: {reason}. Set it to 0 to run without this limit."
