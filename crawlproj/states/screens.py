"""Groups states into screens: a page, a panel that opens on it, a dialog or a menu."""

import re
from typing import NamedTuple

from crawlproj.store.connection import Document
from crawlproj.store.ids import guid

# Fewer new lines of text than this make a variant of the screen, not a panel.
_PANEL_LINES = 5
_COUNT = re.compile(r"\s*\(\d+\)")


class Screen(NamedTuple):
    id: bytes
    name: str
    route: str
    heading: str
    title: str
    page: str  # what lies beneath any panel or dialog
    page_name: str
    overlay: str  # the kind and title of the dialog, menu or list of options, if one is open
    panel: str  # which of `panels` makes this screen, if any does
    panels: list[str]  # the kind and name of each subheading, selected tab and open fold
    usual_panels: list[str]  # those that the page came with


class Cause(NamedTuple):
    """The event that led to a state."""

    before: Screen | None = None
    label: str = ""
    is_row: bool = False
    new_lines: int = 0
    first_new_line: str = ""
    replaces_text: bool = True


def screen_of(place: Document, title: str, lines: list[str], cause: Cause) -> Screen:
    """`place` is the agent's account of a state."""
    route, heading, before = place["route"], _COUNT.sub("", place["heading"]), cause.before
    panels = [" ".join(panel) for panel in place["panels"]]
    # A fold may put itself into the URL, but a new page takes the place of the old one's text.
    if before and before.heading == heading and (before.route == route or not cause.replaces_text):
        page, page_name, usual = before.page, before.page_name, before.usual_panels
        if not heading and not place["overlay"]:
            panels += _unmarked_panels(lines, before, cause)
        panel = _panel_of(panels, before, cause.new_lines)
    else:
        page, page_name = _page_of(route, heading, title, cause)
        panel, usual = "", panels
    identity = f"{page} {panel}"
    name = f"{page_name}: {panel.partition(' ')[2]}" if panel else page_name
    overlay = ""
    if place["overlay"]:
        kind, words = place["overlay"]["kind"], place["overlay"]["title"]
        overlay = f"{kind} {re.sub('[0-9]+', '#', words)}"
        if kind == "menu":
            identity, name = overlay, f"{cause.label or words} menu"
        elif kind == "dialog":  # whatever lies beneath it, a dialog is one screen
            identity, name = overlay, words or cause.label
    id = guid(identity)
    if before and overlay and before.overlay == overlay:
        id, name = before.id, before.name
    names = (name[:200], route, heading, title, page, page_name)
    return Screen(id, *names, overlay, panel, panels, usual)


def _page_of(route: str, heading: str, title: str, cause: Cause) -> tuple[str, str]:
    """A page's identity and name. The pages of a list's records are one, whatever their names."""
    before = cause.before
    is_telling = title and not (
        before and cause.label and before.title == title and before.route != route
    )
    name = heading or (title if is_telling else cause.label) or route
    if "/:id" not in route:
        return f"{route} {heading}", name
    general = name.partition(": ")[0]
    return (route if cause.is_row else f"{route} {heading.partition(': ')[0]}"), general


def _unmarked_panels(lines: list[str], before: Screen, cause: Cause) -> list[str]:
    """On a page without a heading, a panel is known by the first line of text that it brought."""
    kind, _, words = before.panel.partition(" ")
    still_open = [before.panel] if kind == "text" and words in lines else []
    return still_open + [f"text {cause.first_new_line}"] * bool(cause.first_new_line)


def _panel_of(panels: list[str], before: Screen, new_lines: int) -> str:
    still_open = before.panel if before.panel in panels else ""
    known = {*before.panels, *before.usual_panels}
    for panel in (panel for panel in panels if panel not in known):
        is_main_tab = panel.startswith("tab ") and not still_open
        if new_lines >= (1 if is_main_tab else _PANEL_LINES):
            return panel
    return still_open
