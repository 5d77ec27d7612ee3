"""Finds the texts of a response that match a profile. This runs in the sandbox."""

import re
from functools import cache
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawlproj.config.profile import Profile
from crawlproj.harvest.blocks import code_blocks
from crawlproj.harvest.relevance import is_about
from crawlproj.store.documents import BLOCK, FILE, TEXT
from crawlproj.web.responses import media_type
from crawlproj.web.text import decode, decode_plain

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
    text = decode_plain(body, content_type)
    if "\0" in text or not text.strip():
        return Findings([])
    matches = _matches(text, profile)
    if not (named or matches):
        return Findings([])
    if not _fits(text, profile):
        return Findings([], is_cut=True)
    return Findings([Candidate(FILE if named else TEXT, text, matches)])


def find_in_page(body: bytes, content_type: str | None, profile: Profile, named: bool) -> Findings:
    """The code blocks, after the whole text if that may be a program which only looks like HTML."""
    tree = LexborHTMLParser(decode(body, content_type)[1])
    matching = (
        Candidate(BLOCK, block.text, needs_proof=block.is_inline and bool(profile.validator))
        for block in code_blocks(tree, profile.selectors)
        if block.text.strip() and _matches(block.text, profile)
    )
    blocks = list(dict.fromkeys(islice(matching, MAX_BLOCKS + 1)))
    whole, sent_as_html = [], "html" in (media_type(content_type) or "")
    if named or not sent_as_html:
        for file in find_in_file(body, content_type, profile, named).candidates:
            is_markup = file.text.lstrip().startswith("<")
            # Well-formed HTML is valid XQuery, and the braces in its code blocks are expressions.
            if not (is_markup and sent_as_html and (blocks or not file.matches)):
                in_doubt = is_markup or bool(blocks) or not file.matches
                whole.append(file._replace(needs_proof=in_doubt))
    # A menu names the topic on every page of a site.
    tree.strip_tags(["script", "style", "a", "nav", "footer"])
    text = tree.root.text(separator=" ") if tree.root else ""
    found, is_cut = whole + blocks[:MAX_BLOCKS], len(blocks) > MAX_BLOCKS
    kept = [each for each in found if _fits(each.text, profile)]
    return Findings(kept, is_about(text, profile), is_cut or len(kept) < len(found))


def _fits(text: str, profile: Profile) -> bool:
    return len(text.encode()) <= profile.max_bytes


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
