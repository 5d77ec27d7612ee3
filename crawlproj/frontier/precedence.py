"""Lets a request that is due wait a little longer, for better ones that are about to be found.

Every wait ends by the clock, so a page or a host that stalls holds nothing up for long.
"""

from typing import TYPE_CHECKING

from crawlproj.store.entries import UNLINKED, Entry

if TYPE_CHECKING:
    from crawlproj.frontier.window import Host

_DOUBTED = UNLINKED // 2
_SHUFFLE = 16
# Long enough for a response to be parsed and for its links to be looked up.
SECONDS_TO_FOLLOW = 0.1


def doubted_rank(depth: int, id: bytes) -> int:
    """After all other links. Those of one depth are shuffled, so the first are a fair sample."""
    return _DOUBTED + depth * _SHUFFLE + id[-1] % _SHUFFLE


class Precedence:
    def start_time(self, host: Host, entry: Entry, now: float) -> float:
        """When a host's next request should start. If that is `now`, it does.

        Doubted links would otherwise run ahead of a list's Next pages, and seem to find its items.
        """
        if _DOUBTED <= entry.rank < UNLINKED - 1:
            return max(now, host.doubted_wait_until)
        if not entry.is_sitemap:
            host.doubted_wait_until = now + SECONDS_TO_FOLLOW + 2 * host.health.latency
        return now
