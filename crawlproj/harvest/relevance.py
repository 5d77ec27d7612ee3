"""How much a link promises, by its URL, its text and the page that it is on."""

import re
from functools import cache

from crawlproj.config.profile import Profile
from crawlproj.store.entries import PROMISES
from crawlproj.web.links import Link

REFERENCE = "reference"  # the `rel` of a link that a program makes
# A page's `relevance`, if it has any.
ON_TOPIC, HOLDS_DOCUMENTS = 1, 2
_NAMES_THE_TOPIC = 2


def promise_of(link: Link, page_relevance: int, profile: Profile) -> int:
    """From 0 to the number of PROMISES."""
    if link["rel"] == REFERENCE or profile.names_a_file(link["url"]):
        return len(PROMISES)
    return page_relevance + _NAMES_THE_TOPIC * is_about(f"{link['url']} {link['text']}", profile)


def is_about(text: str, profile: Profile) -> bool:
    return bool(_topics(profile.topics or profile.keywords + profile.extensions).search(text))


@cache
def _topics(topics: tuple[str, ...]) -> re.Pattern[str]:
    """A topic starts a word. In a URL, its own words may be joined in several ways."""
    spellings = ("(?:[-_+ ]|%20)?".join(map(re.escape, topic.split())) for topic in topics)
    return re.compile(f"(?<![a-z])(?:{'|'.join(spellings) or '(?!)'})", re.IGNORECASE)
