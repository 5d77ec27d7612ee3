"""The page item: a document of the `pages` collection, as docs/data.md describes it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from crawlproj.fetch.dns import real_ip
from crawlproj.runtime.refusals import AlreadyStored, FetchError, Refused
from crawlproj.store.content import CONTENT_FIELDS
from crawlproj.store.outcomes import outcome_of
from crawlproj.web.links import Link, links_that_fit
from crawlproj.web.urls import host_of

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.store.connection import Document

_BLANK: dict[str, Any] = {
    **dict.fromkeys(("url", "host", "ip", "outcome", "status", "error", "skipped", "rule")),
    **dict.fromkeys(("depth", "label", "fetched_at")),
    **dict.fromkeys(("pass", "first_pass", "changed_pass", "checked_pass")),
    **dict.fromkeys(("checks", "changes"), 0),
    **dict.fromkeys(("in_sitemap", "gone", "check_only", "outside", "inconclusive"), False),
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

    @classmethod
    def of(cls, visit: Visit) -> Page:
        page = cls(visit.entry.url, real_ip(visit.turn.address.ip), visit)
        page["check_only"] = visit.check_only
        return page

    @classmethod
    def without_response(
        cls, visit: Visit, reason: Refused | FetchError | AlreadyStored, pass_number: int
    ) -> Page:
        page = cls.of(visit)
        if isinstance(reason, AlreadyStored):
            page.update(visit.stored or {}, **{"pass": pass_number})
            page.keep_content(visit.stored)
            return page
        if isinstance(reason, Refused):
            page.update(skipped=reason.skipped, rule=reason.rule)
        else:
            page.update(
                skipped=reason.skipped, error=reason.reason, inconclusive=reason.inconclusive
            )
            page.keep_content(visit.stored)
        page.continue_history(visit.stored, pass_number)
        return page

    def add_links(self, links: Iterable[Link], limit: int) -> None:
        """Append those that the page does not have yet."""
        merged = list(self["links"])
        known = {link["url"] for link in merged}
        merged += (link for link in links if link["url"] not in known)
        self["links"] = merged[: links_that_fit(merged, limit)]
        if len(self["links"]) < len(merged):
            self["cut"] = self["cut"] or "links"

    def keep_content(self, stored: Document | None) -> None:
        """Stand for a visit that read nothing new, so whatever was last read stays."""
        self.keeps_content = True
        if stored:
            self.update({name: stored.get(name) for name in CONTENT_FIELDS})

    def continue_history(self, stored: Document | None, pass_number: int) -> None:
        """Record whether the page is new, changed or as it was."""
        self["outcome"] = outcome_of(self)
        self["pass"] = self["checked_pass"] = pass_number
        if stored is None:
            self["first_pass"] = self["changed_pass"] = pass_number
            return
        compared = ["content_hash", "redirect_to"]
        if self["rendered"] and stored["rendered"]:
            compared.append("rendered_hash")
        changed = stored["gone"] or any(self[name] != stored.get(name) for name in compared)
        first_look = stored["checked_pass"] != pass_number
        self.update(
            first_pass=stored["first_pass"],
            changed_pass=pass_number if changed else stored["changed_pass"],
            checks=stored["checks"] + first_look,
            changes=stored["changes"] + (first_look and changed),
        )


class State(dict[str, Any]):
    """A document of the `states` collection."""


class Transition(dict[str, Any]):
    """A document of the `transitions` collection."""
