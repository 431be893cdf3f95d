"""The ways in which a check ends early, and the words for them."""


class Failure(Exception):
    """The backend did not do what the check expects. `fix` replaces the check's usual remedy."""

    def __init__(self, expected: str, happened: str, *, fix: str = "") -> None:
        super().__init__(f"Expected: {expected}\nHappened: {happened}")
        self.expected = expected
        self.happened = happened
        self.fix = fix


class Blocked(Failure):
    """There was no working sandbox, so the check never reached its subject."""


class Skip(Exception):
    """The check does not apply to this backend. Its one argument is the reason."""


class NotTried(Skip):
    """The check applies, but this run lacks what it takes. The reason says how to supply that."""


def require(condition: object, expected: str, happened: str) -> None:
    if not condition:
        raise Failure(expected, happened)


def show(value: object, limit: int = 240) -> str:
    """A value's repr, without its middle if it is long."""
    text = repr(value)
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} ... {text[-limit // 2 :]} ({len(text):,} characters)"


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
