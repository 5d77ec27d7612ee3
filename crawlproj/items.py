"""The records that spiders yield and the pipeline stores, as docs/data.md describes them."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from crawlproj.fetch.dns import real_ip
from crawlproj.runtime.refusals import AlreadyStored, FetchError, Refused
from crawlproj.store.changes import differences, is_a_loss
from crawlproj.store.content import CONTENT_FIELDS
from crawlproj.store.outcomes import outcome_of
from crawlproj.web.links import Link, links_that_fit
from crawlproj.web.urls import host_of

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.store.connection import Document

# What the crawl itself relies on. A pipeline that leaves these out does not remove them.
_HISTORY: dict[str, Any] = {
    **dict.fromkeys(("url", "host", "ip", "outcome", "status", "error", "skipped", "rule")),
    **dict.fromkeys(("depth", "label", "fetched_at", "last_status", "changed")),
    **dict.fromkeys(("pass", "first_pass", "changed_pass", "checked_pass")),
    **dict.fromkeys(("checks", "changes"), 0),
    **dict.fromkeys(("in_sitemap", "gone", "check_only", "outside", "inconclusive"), False),
}
_BLANK: dict[str, Any] = {
    **_HISTORY,
    **dict.fromkeys(CONTENT_FIELDS),
    **dict.fromkeys(("noindex", "nofollow", "rendered"), False),
}


class Record(dict[str, Any]):
    """An item that our pipeline stores. Its keys are the document's fields."""

    __slots__ = ()

    def refill(self, fields: Mapping[str, Any], kept: Mapping[str, Any]) -> None:
        """Take the fields of what a user's component made of this record."""
        self.update(kept, **fields)


class State(Record):
    """A document of the `states` collection."""


class Transition(Record):
    """A document of the `transitions` collection."""


class HarvestedDocument(Record):
    """One find of a text, for the `documents` collection."""


class Page(Record):
    """A document of the `pages` collection. The attributes only travel with it to the pipeline."""

    __slots__ = ("body", "counted", "judged_links", "keeps_content", "supersedes", "visit")

    def __init__(self, url: str, ip: str | None, visit: Visit | None) -> None:
        super().__init__(
            _BLANK, url=url, host=host_of(url), ip=ip, fetched_at=datetime.now(UTC), links=[]
        )
        self.visit = visit
        self.body: bytes | None = None
        self.keeps_content = False
        self.judged_links: list[str] | None = None  # those that its `fingerprint` is about
        self.counted = True  # false for a page that will be written again in this pass
        self.supersedes: Document | None = None  # what was stored, if this is a loss

    @classmethod
    def of(cls, visit: Visit) -> Page:
        page = cls(visit.entry.url, real_ip(visit.turn.address.ip), visit)
        page["check_only"] = visit.check_only
        page["outside"] = visit.is_outside
        return page

    @classmethod
    def without_response(
        cls, visit: Visit, reason: Refused | FetchError | AlreadyStored, pass_number: int
    ) -> Page:
        page = cls.of(visit)
        if isinstance(reason, AlreadyStored):
            page.update(visit.stored or {}, **{"pass": pass_number})
            page.keep_content(visit.stored)
        else:
            page.record_failure(reason, visit.stored)
            page.continue_history(visit.stored, pass_number)
        return page

    def record_failure(self, reason: Refused | FetchError, stored: Document | None) -> None:
        if isinstance(reason, Refused):
            self.update(skipped=reason.skipped, rule=reason.rule)
        else:
            self.update(error=reason.reason, inconclusive=reason.inconclusive)
        self.keep_content(stored)

    def history(self) -> dict[str, Any]:
        return {name: self[name] for name in _HISTORY}

    def refill(self, fields: Mapping[str, Any], kept: Mapping[str, Any]) -> None:
        self.clear()
        self.update({**_BLANK, "links": [], **kept, **fields, "url": kept["url"]})

    def is_copied_in(self, item: Any) -> bool:
        """Whether an item is this page, or a dict that was made of it."""
        return (
            isinstance(item, Mapping) and "checked_pass" in item and item.get("url") == self["url"]
        )

    def stand_in(self, error: str) -> Page:
        """What is stored of a page whose content cannot be."""
        page = Page(self["url"], None, self.visit)
        page.update(self.history(), error=error, inconclusive=True)
        page["outcome"] = outcome_of(page)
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
        """Give the page its outcome, and record whether it is new, changed or as it was."""
        self["outcome"] = outcome_of(self)
        self["pass"] = self["checked_pass"] = pass_number
        if not self.keeps_content:
            self["last_status"] = self["status"]
        if stored is None:
            self["first_pass"] = self["changed_pass"] = pass_number
            return
        if self.keeps_content:
            self["last_status"], differing = stored["last_status"], []
        else:
            differing = differences(stored, self)
        changed = bool(stored["gone"] or differing)
        first_look = stored["checked_pass"] != pass_number
        if first_look and is_a_loss(stored, self):
            self.supersedes = stored
        self.update(
            first_pass=stored["first_pass"],
            changed=differing if changed else stored["changed"],
            changed_pass=pass_number if changed else stored["changed_pass"],
            checks=stored["checks"] + first_look,
            changes=stored["changes"] + (first_look and changed),
        )
