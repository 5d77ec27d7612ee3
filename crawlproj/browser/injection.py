"""The agent's source, as it is injected before a page's own scripts."""

import json
from functools import cache
from importlib.resources import files

_PARTS = (
    "activity",
    "timers",
    "containment",
    "listeners",
    "screen",
    "actions",
    "scrolling",
    "links",
    "api",
)
_EXPLORING_PARTS = ("held", "locators", "naming", "candidates", "controls", "exploring")


@cache
def agent_source(*, explores: bool = False) -> str:
    """An agent that `explores` also finds controls, and runs the page on a clock of its own."""
    folder = files(__package__) / "agent"
    names = _PARTS + _EXPLORING_PARTS * explores
    parts = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in names)
    return f"(() => {{\n'use strict';\nconst EXPLORES = {json.dumps(explores)};\n{parts}\n}})();"
