"""Pages by the words in them."""

import re
from math import log1p

from crawlproj.analysis.questions.answer import Answer, Shortlist
from crawlproj.analysis.subject import Subject
from crawlproj.display.terminal import say
from crawlproj.errors import StoreError, UsageError
from crawlproj.store.connection import Document
from crawlproj.store.findings import HEALTHY, Selection
from crawlproj.store.text_index import WEIGHTS, TextIndex

_TERM = re.compile(r'(-?)(?:"([^"]+)"|([^\s"]+))')
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces where the index expects them.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_MARKUP = re.compile(r"""\]\((?:[^()"]|"[^"]*"|\([^()]*\))*\)|!?\[|\*\*|-{3,}|[`#|\\]+""")
_WITHOUT_TEXT = "Only titles, h1 and descriptions were searched: -a text=true stores the text."
_CANDIDATES = 100
_BEFORE, _EXCERPT = 50, 160
_STEM = 5  # letters by which to find another form of a word, for the excerpt


async def search(subject: Subject, words: str, *, limit: int) -> Answer:
    terms = [(phrase or word) for minus, phrase, word in _TERM.findall(words) if not minus]
    if not terms:
        raise UsageError("search needs a word to look for")
    found = None if _UNSPACED.search(words) else await _from_index(subject, words, limit)
    # The index also knows nothing of common words, such as "with", or of signs, such as "->".
    rows, total = found if found and found.total else await _from_all_pages(subject, words, limit)
    for row in rows:
        row["excerpt"] = _excerpt(row, terms)
    notes = [] if subject.option("text") else [_WITHOUT_TEXT]
    return Answer(("url", "title", "excerpt"), rows, total, notes=notes)


async def _from_index(subject: Subject, words: str, limit: int) -> Selection | None:
    index = TextIndex(subject.store)
    if not await index.exists():
        say(f"Indexing the text of {subject.store.name}...")
        try:
            await index.create()
        except StoreError as error:
            say(f"Reading every page instead, as the index could not be made: {error}")
            return None
    rows, total = await index.search(words, limit and max(limit, _CANDIDATES))
    if " " in (phrase := words.strip().lower()):
        # The index scores each word alone, but a page that has them in a row is the likelier one.
        for row in rows:
            times = sum(
                n * (row.get(name) or "").lower().count(phrase) for name, n in WEIGHTS.items()
            )
            row["score"] *= 1 + log1p(times)
        rows.sort(key=lambda row: -row["score"])
    return Selection(rows[: limit or None], total)


async def _from_all_pages(subject: Subject, words: str, limit: int) -> Selection:
    """The index's rules for phrases and exclusions, on words as they are spelt."""
    needed: list[re.Pattern[str]] = []
    refused: list[re.Pattern[str]] = []
    counted: list[re.Pattern[str]] = []
    for minus, phrase, word in _TERM.findall(words):
        pattern = _whole(phrase or word)
        (refused if minus else counted).append(pattern)
        if phrase and not minus:
            needed.append(pattern)
    best = Shortlist(limit, lambda page: (-page["score"], page["url"]))
    async for pages in subject.findings.scan(HEALTHY, ("url", *WEIGHTS)):
        for page in pages:
            text = "\n".join(page.get(name) or "" for name in WEIGHTS)
            if (
                any(pattern.search(text) for pattern in counted)
                and all(pattern.search(text) for pattern in needed)
                and not any(pattern.search(text) for pattern in refused)
            ):
                page["score"] = sum(
                    weight * log1p(len(pattern.findall(page.get(name) or "")))
                    for name, weight in WEIGHTS.items()
                    for pattern in counted
                )
                best.add([page])
    return Selection(best.rows, best.total)


def _whole(term: str) -> re.Pattern[str]:
    before, after = (
        guard if letter.isalnum() and not _UNSPACED.match(letter) else ""
        for letter, guard in ((term[0], r"\b"), (term[-1], r"\b"))
    )
    return re.compile(before + re.escape(term) + after, re.IGNORECASE)


def _excerpt(page: Document, terms: list[str]) -> str:
    """From the place where the terms stand together, or else one of them, or else its stem."""
    text = " ".join(_MARKUP.sub("", page.get("markdown") or page.get("description") or "").split())
    stems = (re.compile(rf"\b{re.escape(term[:_STEM])}", re.IGNORECASE) for term in terms)
    patterns = (_whole(" ".join(terms)), *map(_whole, terms), *stems)
    place = next((found.start() for pattern in patterns if (found := pattern.search(text))), 0)
    start = text.find(" ", place - _BEFORE, place) + 1 or place if place > _BEFORE else 0
    end = start + _EXCERPT
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
