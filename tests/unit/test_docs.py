"""The manual against the product."""

import re
from dataclasses import fields

import pytest

from benchmarks.harness import ROOT
from crawlproj.config.options import Options
from crawlproj.config.settings import Config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def quoted(page):
    return set(re.findall(r"`(\w+)", (ROOT / "docs" / page).read_text()))


def test_every_argument_setting_and_command_is_listed():
    names = {field.name for field in fields(Options) if field.metadata}
    names |= {field.metadata["name"] for field in fields(Config)}
    names |= {file.stem for file in (ROOT / "crawlproj/commands").glob("[a-z]*.py")}
    assert names - quoted("arguments.md") == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
