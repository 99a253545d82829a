"""The docs name every setting, command and error, and link only to what exists."""

import re
from pathlib import Path

import click
import pytest

from vicinal.cli import main
from vicinal.errors import ERRORS
from vicinal.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def commands(group=main, prefix="vicinal"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}"


def test_every_setting_is_documented():
    names = [f"VICINAL_{name.upper()}" for name in Settings.model_fields]
    assert [name for name in names if f"`{name}`" not in page("operations.md")] == []


def test_every_command_is_documented():
    text = page("cli.md") + page("operations.md")
    assert [command for command in commands() if command not in text] == []


def test_every_error_is_documented():
    rows = [f"| {error.status} | `{code}` |" for code, error in ERRORS.items()]
    assert [row for row in rows if row not in page("api.md")] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in readme] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
