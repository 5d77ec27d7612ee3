"""What the frontier knows of a URL in one pass.

Every way to a URL is a lead. Leads combine by the least depth and the union of marks, so the
order in which workers find them does not matter, and finding one twice changes nothing.
"""

from typing import NamedTuple

# Pages known only from a sitemap count their depth from here, behind all linked pages.
UNLINKED = 1 << 30
# Entries that need no request go before all others, as they may shorten the others' depth.
FIRST_RANK = -(1 << 40)

SEED = "seed"  # a seed, or where one redirects
TRUSTED = "trusted"  # a seed that may be on a private address
FOLLOWED = "sound"  # linked in a way that does not look like a trap
FILTERED = "filtered"  # linked as a combination of filters
IN_SITEMAP = "sitemap"
NAMED = "named"  # a sitemap that the site says it has, rather than our guess
COOKIE = "cookie"  # reached by redirects, one of which set a cookie
AGAIN = "again"  # to be fetched once more, now that a cookie is set
RENDER = "render"  # to be fetched once more, now that its kind is known to need a browser
CHECK = "check"  # an outside link or an asset, whose status is wanted
ASSET = "asset"  # with CHECK: a part of a page, whose body may be wanted too
# A lead that promises documents has the first few of these, so merging keeps the greater promise.
PROMISES = tuple(f"promise {level}" for level in range(1, 6))
_VIA = "via "
_SIGN = "sign "
_RANKS_PER_PROMISE = 1 << 20
_REFETCHING = frozenset({AGAIN, RENDER})
_CRAWLED = frozenset({FOLLOWED, FILTERED})


def via(address: str) -> str:
    """The mark of a link from a page on a private address."""
    return _VIA + address


def sign_mark(sign: str) -> str:
    """The mark of a link whose markup says something about whether it is an action."""
    return _SIGN + sign


def signs_in(marks: frozenset[str]) -> set[str]:
    return {mark.removeprefix(_SIGN) for mark in marks if mark.startswith(_SIGN)}


class Lead(NamedTuple):
    depth: int
    marks: frozenset[str]
    label: str | None = None
    hops: int = 0  # redirects, or sitemap indexes, in a row
    start: str | None = None  # where that row of redirects began
    source: str | None = None  # under a login, the page that has the link

    def adds_to(self, known: Lead) -> bool:
        return self.depth < known.depth or not self.marks <= known.marks

    def only_opens(self, known: Lead) -> bool:
        """Whether all that it adds is leave for a private address, which `known` has anyway."""
        return (
            TRUSTED in known.marks
            and known.depth <= self.depth
            and all(mark.startswith(_VIA) for mark in self.marks - known.marks)
        )

    def merged(self, other: Lead) -> Lead:
        shorter = other if other.depth < self.depth else self
        return shorter._replace(marks=self.marks | other.marks)

    def best_first_rank(self) -> int:
        return self.depth - _RANKS_PER_PROMISE * len(self.marks.intersection(PROMISES))


class Entry:
    __slots__ = (
        "attempts",
        "fetched_with",
        "has_failed",
        "id",
        "is_sitemap",
        "lead",
        "origin",
        "outdated",
        "rank",
        "sent",
        "stage",
        "url",
        "wire_url",
    )

    def __init__(
        self, id: bytes, url: str, origin: str, is_sitemap: bool, lead: Lead, rank: int
    ) -> None:
        self.id = id
        self.url = url
        self.origin = origin
        self.is_sitemap = is_sitemap
        self.lead = lead
        self.rank = rank
        # The marks it had when it was fetched in this pass, if it was.
        self.fetched_with: frozenset[str] | None = None
        # The rest lives only in the worker that holds the entry.
        self.stage = 0
        self.sent = False
        self.outdated = False  # a better lead came after its links were followed
        self.attempts = 0
        self.has_failed = False
        self.wire_url = url

    def copy(self) -> Entry:
        return Entry(self.id, self.url, self.origin, self.is_sitemap, self.lead, self.rank)

    @property
    def needs_request(self) -> bool:
        """False when the page is stored, and only a better lead has to spread from it."""
        if self.fetched_with is None:
            return True
        if _is_check_only(self.fetched_with) and not self.is_check_only:
            return True
        if self.is_check_only and ASSET in self.lead.marks - self.fetched_with:
            return True
        return not self.lead.marks & _REFETCHING <= self.fetched_with

    @property
    def is_check_only(self) -> bool:
        return _is_check_only(self.lead.marks)


def _is_check_only(marks: frozenset[str]) -> bool:
    return CHECK in marks and marks.isdisjoint(_CRAWLED)
