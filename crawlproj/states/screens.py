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
    page: str  # what lies beneath any panel or dialog: a route and a heading
    page_name: str
    overlay: str  # the kind and title of the dialog, menu or list of options, if one is open
    panel: str  # which of `panels` makes this screen, if any does
    panels: list[str]  # the kind and name of each subheading, selected tab and open fold
    usual_panels: list[str]  # those that the page came with


def screen_of(
    place: Document, title: str, before: Screen | None, label: str, new_lines: int
) -> Screen:
    """`place` is the agent's account of a state, which the control `label` led to from `before`."""
    heading = _COUNT.sub("", place["heading"])
    page, panels = f"{place['route']} {heading}", [" ".join(panel) for panel in place["panels"]]
    if before and before.page == page:
        page_name, usual = before.page_name, before.usual_panels
        panel = _panel_of(panels, before, new_lines)
    else:
        is_telling = title and not (before and label and before.page_name.endswith(title))
        page_name = heading or (title if is_telling else label) or place["route"]
        panel, usual = "", panels
    identity, name = f"{page} {panel}", page_name
    if panel:
        name = f"{page_name}: {panel.partition(' ')[2]}"
    overlay = ""
    if place["overlay"]:
        kind, words = place["overlay"]["kind"], place["overlay"]["title"]
        overlay = f"{kind} {re.sub('[0-9]+', '#', words)}"
        if before and before.overlay == overlay:
            return before._replace(page=page, panels=panels)
        if kind != "listbox":  # whatever lies beneath it, a dialog is one screen
            identity, name = overlay, f"{label or words} menu" if kind == "menu" else words or label
    return Screen(guid(identity), name[:200], page, page_name, overlay, panel, panels, usual)


def _panel_of(panels: list[str], before: Screen, new_lines: int) -> str:
    still_open = before.panel if before.panel in panels else ""
    known = {*before.panels, *before.usual_panels}
    for panel in (panel for panel in panels if panel not in known):
        is_main_tab = panel.startswith("tab ") and not still_open
        if new_lines >= (1 if is_main_tab else _PANEL_LINES):
            return panel
    return still_open
