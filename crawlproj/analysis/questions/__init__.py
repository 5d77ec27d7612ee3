"""The questions that `query` answers. Their modules load on demand, as some need SciPy."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.analysis.questions.answer import Answer
    from crawlproj.analysis.subject import Subject


class Question(NamedTuple):
    module: str  # has `async def NAME(subject, *arguments, limit) -> Answer`
    meaning: str
    arguments: tuple[str, ...] = ()
    limit: int = 1000


QUESTIONS = {
    "broken": Question("links", "broken links, with the pages and texts that point to them"),
    "blocked": Question("links", "URLs whose site turned the crawler away"),
    "skipped": Question("links", "URLs that one of the crawler's rules left out, with the rule"),
    "unverified": Question("links", "URLs that could not be checked, with the reason"),
    "redirects": Question("redirects", "redirect chains and loops"),
    "inlinks": Question("links", "the links to a URL", ("URL",)),
    "outlinks": Question("links", "the links on a page", ("URL",), limit=0),
    "path": Question("paths", "the fewest clicks between pages or states", ("FROM", "TO"), limit=0),
    "top": Question("pages", "pages by PageRank", limit=20),
    "orphans": Question("pages", "pages in a sitemap that nothing links to"),
    "duplicates": Question("duplicates", "pages with the same or nearly the same content"),
    "hosts": Question("pages", "pages and outcomes by host"),
    "changes": Question("pages", "what the last pass found new, changed or gone"),
    "errors": Question("states", "JavaScript errors, with the clicks that reproduce them"),
}


async def ask(subject: "Subject", name: str, *arguments: str, limit: int | None = None) -> "Answer":
    """A `limit` of 0 asks for all rows, and None for the question's usual number."""
    question = QUESTIONS.get(name)
    if question is None:
        raise UsageError(f"unknown question {name!r}: ask one of {', '.join(QUESTIONS)}")
    if len(arguments) != len(question.arguments):
        raise UsageError(f"expected {' '.join(('CRAWL', name, *question.arguments))}")
    answerer = getattr(import_module(f"{__name__}.{question.module}"), name)
    answer: Answer = await answerer(
        subject, *arguments, limit=question.limit if limit is None else limit
    )
    return answer
