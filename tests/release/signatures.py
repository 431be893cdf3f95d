"""Signatures as text, without annotations or default values: `async name(a, b=, /, *rest, c=, **more)`."""

import inspect
from inspect import Parameter

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def signature_text(name, function, *, unbound=False):
    parameters = list(inspect.signature(function).parameters.values())
    if unbound and parameters[0].kind in POSITIONAL:
        del parameters[0]
    bare = [Parameter(p.name, p.kind, default=p.empty if p.default is p.empty else None) for p in parameters]
    prefix = "async " * inspect.iscoroutinefunction(function)
    return f"{prefix}{name}{inspect.Signature(bare)}".replace("=None", "=")


def name_in(text):
    return text.removeprefix("async ").partition("(")[0]


def broken_calls(released, current):
    """Why a call that fits the first signature may not fit the second."""
    if released.startswith("async ") != current.startswith("async "):
        yield "is no longer async" if released.startswith("async ") else "has become async"
    old, new = _parameters(released), _parameters(current)
    positions = [p for p in new if p.kind in POSITIONAL]
    keywords = {p.name: p for p in new if p.kind in NAMED}
    matched = set()
    for index, was in enumerate(old):
        if was.kind not in (*POSITIONAL, *NAMED):
            if was.kind not in {p.kind for p in new}:
                yield f"no longer takes {was}"
            continue
        # A `**kwargs` does not stand in for a name: it may swallow the argument.
        now = keywords.get(was.name) if was.kind in NAMED else next(iter(positions[index:]), None)
        if now is None:
            yield f"no longer takes {was.name}" + " by name" * any(p.name == was.name for p in new)
            matched.add(was.name)
            continue
        matched.add(now.name)
        if was.kind in POSITIONAL and now not in positions[index : index + 1]:
            yield f"no longer takes {was.name} at position {index + 1}"
        if _required(now) and not _required(was):
            yield f"now requires {was.name}"
    yield from (f"now requires {p.name}" for p in new if _required(p) and p.name not in matched)


def _parameters(text):
    arguments = text[text.index("(") + 1 : -1].replace("=", "=None")
    return list(inspect.signature(eval(f"lambda {arguments}: None")).parameters.values())


def _required(parameter):
    return parameter.default is parameter.empty and parameter.kind in (*POSITIONAL, *NAMED)
