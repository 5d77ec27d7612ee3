"""Finds the texts of a response that match a profile. This runs in the sandbox."""

import re
from functools import cache
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawlproj.harvest.blocks import code_blocks
from crawlproj.harvest.profile import Profile
from crawlproj.harvest.relevance import is_about
from crawlproj.store.documents import BLOCK, FILE, TEXT
from crawlproj.web.text import decode

MAX_BLOCKS = 1000


class Candidate(NamedTuple):
    kind: str
    text: str
    matches: bool = True  # False for a file that has only its extension or type to show
    needs_proof: bool = False  # likely something else, unless a validator accepts it


class Findings(NamedTuple):
    candidates: list[Candidate]
    is_on_topic: bool = False
    is_cut: bool = False  # something was too large, or there were too many


def find_in_file(body: bytes, content_type: str | None, profile: Profile, named: bool) -> Findings:
    """`named` says whether the URL's extension or the type is a wanted one."""
    text = _plain_text(body, content_type)
    if "\0" in text or not text.strip():
        return Findings([])
    matches = _matches(text, profile)
    found = [Candidate(FILE if named else TEXT, text, matches)] if named or matches else []
    return _within_limits(found, profile)


def find_in_page(body: bytes, content_type: str | None, profile: Profile, named: bool) -> Findings:
    """A wanted name may be a viewer's page, or a program that was only sent as HTML."""
    whole = find_in_file(body, content_type, profile, named) if named else Findings([])
    if any(not file.text.lstrip().startswith("<") for file in whole.candidates):
        return whole
    tree = LexborHTMLParser(decode(body, content_type)[1])
    blocks = (
        Candidate(BLOCK, block.text, needs_proof=block.is_inline and bool(profile.validator))
        for block in code_blocks(tree, profile.selectors)
        if block.text.strip() and _matches(block.text, profile)
    )
    found = list(dict.fromkeys(islice(blocks, MAX_BLOCKS + 1))) or [
        file._replace(needs_proof=True) for file in whole.candidates if file.matches
    ]
    # A menu names the topic on every page of a site.
    tree.strip_tags(["script", "style", "a", "nav", "footer"])
    text = tree.root.text(separator=" ") if tree.root else ""
    return _within_limits(found, profile)._replace(is_on_topic=is_about(text, profile))


def _within_limits(found: list[Candidate], profile: Profile) -> Findings:
    kept = [each for each in found[:MAX_BLOCKS] if len(each.text.encode()) <= profile.max_bytes]
    return Findings(kept, is_cut=len(kept) < len(found))


def _plain_text(body: bytes, content_type: str | None) -> str:
    # With no charset, one in the HTML that a program writes would be taken for its own.
    if "charset=" not in (content_type or "").lower():
        is_utf8 = body.decode(errors="ignore").encode() == body
        content_type = f"text/plain; charset={'utf-8' if is_utf8 else 'windows-1252'}"
    return decode(body, content_type)[1]


def _matches(text: str, profile: Profile) -> bool:
    found = (sign for sign in _signs(profile) if sign.search(text))
    return len(list(islice(found, profile.min_matches))) == profile.min_matches


@cache
def _signs(profile: Profile) -> list[re.Pattern[str]]:
    return [re.compile(each) for each in (*map(_as_pattern, profile.keywords), *profile.patterns)]


def _as_pattern(keyword: str) -> str:
    """In any case and with any white space, but not as part of a longer word."""
    start, end = (r"\b" if edge.isalnum() else "" for edge in (keyword[0], keyword[-1]))
    words = r"\s*".join(map(re.escape, keyword.split()))
    return f"(?i){start}{words}{end}"
