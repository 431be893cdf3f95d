"""Writes docs/checks.md from the kit's code. Run it after adding or changing a check."""

from itertools import groupby
from pathlib import Path

from hermes_core.config import Launch, resolve
from hermes_core.vendor.conformance import select_checks

PAGE = Path(__file__).resolve().parents[1] / "docs" / "checks.md"
HEAD = """# The kit's checks

```sh
hermes plugins test mybox --only files --only exit.signal
```

These are the checks of the [conformance kit](conformance.md), in the order in which they run. Ids are
stable. A check with a capability beside its level runs only on a backend that declares it. The `policy`
group needs the core, so only `hermes plugins test` runs it. `python scripts/list_checks.py` writes this
page.
"""


def render() -> str:
    lines = [HEAD.rstrip()]
    checks = select_checks(resolve(Launch.capture()))
    for group, members in groupby(checks, lambda check: check.id.partition(".")[0]):
        lines += ["", f"## {group}", "", "| Check | Level | What holds |", "| --- | --- | --- |"]
        for check in members:
            level = f"{check.level}, `{check.needs.name}`" if check.needs else check.level
            lines.append(f"| `{check.id}` | {level} | {check.title} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
