"""All that spiders, middlewares and the browser may ask of the crawl that they work for."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlproj.frontier.intake import Intake
    from crawlproj.frontier.precedence import Precedence
    from crawlproj.frontier.scope import Scope
    from crawlproj.frontier.traps import TrapDetector
    from crawlproj.frontier.window import Host, Visit
    from crawlproj.store.connection import Document
    from crawlproj.store.crawl import CrawlStore
    from crawlproj.store.writes import Write


class Journal(Protocol):
    """What is noted here is stored with the pipeline's next flush."""

    @property
    def is_empty(self) -> bool: ...

    @property
    def is_full(self) -> bool: ...

    def count(self, name: str) -> None:
        """Add one to a counter of the pass."""

    def note_gap(self, reason: str) -> None:
        """Record that the pass left something out, which makes it incomplete."""

    def note_write(self, write: Write) -> None: ...

    def amend(self, visit: Visit, fields: Document) -> None:
        """Set fields of a page that is already stored."""

    def finish(self, visit: Visit) -> None:
        """Call an entry done, once all that came of it is stored."""

    def flush_soon(self) -> None: ...

    async def flush(self) -> None: ...

    async def close(self) -> None:
        """Store what is left, unless a write has failed."""


class Crawl(Protocol):
    """The part that a spider under the add-on has too, though it keeps its own scheduler."""

    store: CrawlStore
    journal: Journal
    pass_number: int

    async def address_of(self, origin: str) -> str:
        """The IP address that requests to an origin go to."""

    async def is_seed_host(self, origin: str) -> bool: ...

    def start(self, journal: Journal) -> None:
        """Begin, now that the pipeline is ready to store."""

    async def write_links(self) -> int:
        """Store every link found so far. Returns how many URLs are new to the pass."""

    async def acknowledge(self, visits: list[Visit]) -> None:
        """Mark entries as done."""


class Frontier(Crawl, Protocol):
    first_seed: str
    scope: Scope
    intake: Intake
    traps: TrapDetector

    def rank_hosts(self, precedence: Precedence) -> None:
        """Let some hosts wait for others, where they would otherwise take turns."""

    def doubt_address(self, host: Host) -> None:
        """Look a host's name up again before its next request."""

    def shelve(self, host: Host, reason: str) -> None:
        """Leave a host that stays down, and its queued URLs, to a later run."""


def serve(crawler: Crawler, crawl: Crawl) -> None:
    """Make this the crawl that a crawler's components work for."""
    vars(crawler)["crawlproj_crawl"] = crawl


def crawl_of(crawler: Crawler) -> Crawl | None:
    """None until the spider opens, and if the crawl could not be opened."""
    return vars(crawler).get("crawlproj_crawl")


def frontier_of(crawler: Crawler) -> Frontier:
    frontier: Frontier = vars(crawler)["crawlproj_crawl"]
    return frontier
