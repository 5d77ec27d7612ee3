"""Why a request ended without a response. Scrapy does not log these: the page records them."""

from enum import Enum, auto

from scrapy.exceptions import IgnoreRequest


class Postponed(IgnoreRequest):
    """The URL goes back into the frontier, for later or for another worker."""

    def __init__(self, after: float = 0.0) -> None:
        super().__init__()
        self.after = after  # seconds


class AlreadyStored(IgnoreRequest):
    """The stored page serves, so no request is needed."""


class LeftOut(IgnoreRequest):
    """The URL is beyond the scope or a budget, and gets no page."""


class Refused(IgnoreRequest):
    """A rule forbids the request. `skipped` names its kind, and `rule` says what it saw."""

    def __init__(self, skipped: str, *, rule: str | None = None) -> None:
        super().__init__(f"{skipped}: {rule}" if rule else skipped)
        self.skipped = skipped
        self.rule = rule


class Trouble(Enum):
    UNREACHABLE = auto()  # no connection could be made
    TIMEOUT = auto()
    PUSHBACK = auto()  # the server asked for a pause
    BROKEN = auto()  # this request failed, but the host seems to be up
    FINAL = auto()  # trying again would not help
    OURS = auto()  # this machine, its resolver or its proxy failed, and may recover


class FetchError(IgnoreRequest):
    """An `inconclusive` failure says nothing about the URL, which is then not called broken."""

    def __init__(
        self,
        reason: str,
        trouble: Trouble,
        *,
        inconclusive: bool = False,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.trouble = trouble
        self.inconclusive = inconclusive or trouble is Trouble.OURS


class RobotsUnavailable(FetchError):
    """Without its robots.txt, nothing on a host may be fetched."""
