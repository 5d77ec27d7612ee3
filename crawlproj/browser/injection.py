"""The agent's source, as it is injected before a page's own scripts."""

import json
from functools import cache
from importlib.resources import files

from crawlproj.config.options import Options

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
_EXPLORING_PARTS = ("held", "locators", "naming", "candidates", "tiers", "controls", "exploring")


def agent_source(options: Options) -> str:
    """For `states`, the agent also finds controls, and runs the page on a clock of its own."""
    explores = options.kind == "states"
    # A record that a page names at random must not be sent under the name of an earlier one.
    may_write = options.writes == "allow" or bool(options.permit)
    return _source(explores=explores, repeats_chance=explores and not may_write)


@cache
def _source(*, explores: bool, repeats_chance: bool) -> str:
    folder = files(__package__) / "agent"
    names = _PARTS + _EXPLORING_PARTS * explores + ("chance",) * repeats_chance
    parts = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in names)
    return f"(() => {{\n'use strict';\nconst EXPLORES = {json.dumps(explores)};\n{parts}\n}})();"
