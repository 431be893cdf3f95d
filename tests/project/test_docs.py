import re

import pytest
import typer

from hermes_core.cli.app import app
from tests.support.machine import REPO

PAGES = sorted([REPO / "README.md", *REPO.glob("docs/**/*.md"), *REPO.glob("examples/*/README.md")])


def commands(group, prefix):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_and_option_is_in_the_reference():
    lines = (REPO / "docs" / "cli.md").read_text().splitlines()
    missing = []
    for name, command in commands(typer.main.get_command(app), "hermes"):
        row = " ".join(line for line in lines if line.startswith(f"| `{name}"))
        options = [p.opts[0] for p in command.params if p.opts[0].startswith("--") and not p.hidden]
        missing += [f"{name}: {word}" for word in (name, *options) if word not in row]
    assert not missing


def test_the_readme_links_every_page():
    readme = (REPO / "README.md").read_text()
    assert not [page for page in REPO.glob("docs/**/*.md") if f"({page.relative_to(REPO)})" not in readme]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]
