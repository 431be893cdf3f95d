"""Which tests `make test` leaves to `make test-all`.

A test is `slow` if it repeats, on one more backend or shell, what a quick test shows, or if it takes more
than about a second. Mark such a test yourself, unless this module or `engines.use.marks` does it for you.
"""

from collections import defaultdict

import pytest

QUICK = {
    "kind": ("direct", "relayed", "calls_dash", "live", "dash"),
    "cloud": ("vercel_sandbox",),
}
"""The quick values of the parameters that repeat a test. A test with none of them is quick on its first."""

_LEFT = pytest.StashKey[int]()


def repeats(items):
    for parameter, quick in QUICK.items():
        tests = defaultdict(list)
        for item in items:
            if parameter in _parameters(item) and {"shell", "environment", "cloud"} & {*item.fixturenames}:
                tests[item.parent, item.originalname].append((_parameters(item)[parameter], item))
        for cases in tests.values():
            kept = [value for value, _ in cases if value in quick] or [cases[0][0]]
            yield from (item for value, item in cases if value not in kept)


def _parameters(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in [*repeats(items), *(item for item in items if _is_costly(item))]:
        item.add_marker("slow")
    if config.option.markexpr == "not slow":
        config.stash[_LEFT] = left = sum(bool(item.get_closest_marker("slow")) for item in items)
        getattr(config, "workeroutput", {})["left"] = left


def _is_costly(item):
    return item.get_closest_marker("install") or "browser" in item.fixturenames


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Under pytest-xdist only the workers collect."""
    node.config.stash[_LEFT] = getattr(node, "workeroutput", {}).get("left", 0)


def pytest_unconfigure(config):
    if (left := config.stash.get(_LEFT, 0)) and not hasattr(config, "workerinput"):
        print(f"Left to `make test-all`: {left} slow tests (more backends, browsers, installs, long waits).")
