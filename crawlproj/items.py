"""The page item: a document of the `pages` collection, as docs/data.md describes it."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from crawlproj.store.pages import CONTENT_FIELDS
from crawlproj.web.urls import host_of

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.store.connection import Document

_BLANK: dict[str, Any] = {
    **dict.fromkeys(
        ("url", "host", "ip", "status", "error", "skipped", "depth", "label", "fetched_at")
    ),
    **dict.fromkeys(("pass", "first_pass", "changed_pass", "checked_pass")),
    **dict.fromkeys(("checks", "changes"), 0),
    **dict.fromkeys(("in_sitemap", "gone"), False),
    **dict.fromkeys(CONTENT_FIELDS),
    **dict.fromkeys(("noindex", "nofollow", "rendered"), False),
}


class Page(dict[str, Any]):
    """The keys are stored and exported. The attributes only travel with it to the pipeline."""

    __slots__ = ("body", "keeps_content", "visit")

    def __init__(self, url: str, ip: str | None, visit: Visit | None) -> None:
        super().__init__(
            _BLANK, url=url, host=host_of(url), ip=ip, fetched_at=datetime.now(UTC), links=[]
        )
        self.visit = visit
        self.body: bytes | None = None
        self.keeps_content = False

    def keep_content(self, stored: Document | None) -> None:
        """Stand for a visit that read nothing new, so whatever was last read stays."""
        self.keeps_content = True
        if stored:
            self.update({name: stored[name] for name in CONTENT_FIELDS})

    def continue_history(self, stored: Document | None, pass_number: int) -> None:
        """Record whether the page is new, changed or as it was."""
        self["pass"] = self["checked_pass"] = pass_number
        if stored is None:
            self["first_pass"] = self["changed_pass"] = pass_number
            return
        changed = stored["gone"] or any(
            self[name] != stored[name] for name in ("content_hash", "redirect_to")
        )
        first_look = stored["checked_pass"] != pass_number
        self.update(
            first_pass=stored["first_pass"],
            changed_pass=pass_number if changed else stored["changed_pass"],
            checks=stored["checks"] + first_look,
            changes=stored["changes"] + (first_look and changed),
        )
