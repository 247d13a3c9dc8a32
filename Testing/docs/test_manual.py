import re
from pathlib import Path

import pytest

from lungworkup.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*/*.md"))]
OPTION = r"--\w[\w-]*"


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_headings_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]*)#([^)]+)\)", text_of(page))
    assert [link for link in links if link[1] not in anchors_of(page.parent / (link[0] or page.name))] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in text_of(PAGES[0])] == []


def test_the_manual_gives_each_command_the_options_of_its_help(capsys):
    def options_by_command(command):
        with pytest.raises(SystemExit):
            main([*command.split(), "--help"])
        usage, _, rest = capsys.readouterr().out.partition("\n\n")
        if not usage.endswith(" ..."):
            return {command.strip(): set(re.findall(OPTION, usage))}
        names = re.findall(r"^    (\w[\w-]*)", rest, re.MULTILINE)
        return {key: value for name in names for key, value in options_by_command(f"{command} {name}").items()}

    manual = text_of(ROOT / "docs/reference/command-line.md").replace("\n    ", " ")
    synopses = re.findall(r"^lungworkup((?: [a-z][a-z-]*)+)(.*)", manual, re.MULTILINE)
    assert {name.strip(): set(re.findall(OPTION, rest)) for name, rest in synopses} == options_by_command("")
