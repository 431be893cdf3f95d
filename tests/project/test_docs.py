import re
import subprocess
import sys

import pytest
import typer

from hermes_core.cli.app import app
from tests.support.machine import REPO

PAGES = sorted([*REPO.glob("*.md"), *REPO.glob("docs/**/*.md"), *REPO.glob("examples/*/README.md")])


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


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    titles = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_to_a_section_find_its_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
    assert not [(to, name) for to, name in links if name not in anchors(page.parent / (to or page.name))]


def test_the_readmes_table_of_backends_is_current(tmp_path):
    readme = (REPO / "README.md").read_text()
    copy = tmp_path / "README.md"
    copy.write_text(re.sub(r"(?m)^\| \[`.*\n", "", readme))
    assert copy.read_text() != readme

    subprocess.run([sys.executable, REPO / "scripts" / "list_backends.py", copy], check=True)

    assert copy.read_text() == readme, "Run `python scripts/list_backends.py`."


@pytest.mark.parametrize(
    "page", ["README.md", "docs/sessions.md", "docs/shell.md", "docs/files-and-jobs.md", "docs/terminals.md"]
)
def test_the_first_session_of_a_page_prints_what_its_comments_say(page, capsys):
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```$", (REPO / page).read_text())
    code = next(block for block in blocks if "open_session()" in block)
    promised = re.findall(r"(?m)^ +print\(.*\)  # (.*)", code)

    exec(code, {})

    assert promised and list(filter(None, capsys.readouterr().out.splitlines())) == promised
