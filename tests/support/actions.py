"""The table of harmful and harmless links."""

from html import escape
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    path: str
    markup: str
    is_strong: bool  # whether it is held back without a login too


def _read():
    cases = {}
    for line in Path(__file__).with_name("action_links.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            section = cases[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            path, text, more = (part.strip() for part in f"{line.lstrip('!')}||".split("|")[:3])
            section.append(
                Case(path, f'<a href="{escape(path)}" {more}>{text}</a>', line[0] == "!")
            )
    return cases["harmful"], cases["harmless"]


HARMFUL, HARMLESS = _read()
