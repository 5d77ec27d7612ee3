"""The questions that `query` answers. Their modules load on demand, as some need SciPy."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.analysis.questions.answer import Answer
    from crawlproj.analysis.subject import Subject


USUAL_LIMIT = 1000


class Question(NamedTuple):
    module: str  # has `async def NAME(subject, *arguments, limit) -> Answer`
    meaning: str
    arguments: tuple[str, ...] = ()  # those in brackets are optional
    limit: int = USUAL_LIMIT
    key: tuple[str, ...] = ("url",)  # the columns by which a baseline knows a row again

    @property
    def has_referrers(self) -> bool:
        return self.module in ("outcomes", "anchors")


QUESTIONS = {
    "broken": Question("outcomes", "broken links, with the pages and texts that point to them"),
    "anchors": Question("anchors", "links whose #fragment has no target"),
    "blocked": Question("outcomes", "URLs whose site turned the crawler away"),
    "skipped": Question("outcomes", "URLs that one of the crawler's rules left out, with the rule"),
    "unverified": Question("outcomes", "URLs that could not be checked, with the reason"),
    "audit": Question(
        "audit",
        "what to mend for visitors and search engines, the worst first",
        ("[CHECKS]",),
        key=("check", "url", "target"),
    ),
    "search": Question(
        "search", "pages by the words in them, the best first", ("WORDS",), limit=20
    ),
    "writes": Question(
        "pages", "the writes that the last pass sent or held back", key=("method", "url", "sent")
    ),
    "redirects": Question("redirects", "redirect chains and loops"),
    "inlinks": Question("links", "the links to a URL", ("URL",)),
    "outlinks": Question("links", "the links on a page", ("URL",), limit=0),
    "path": Question("paths", "the fewest clicks between pages or states", ("FROM", "TO"), limit=0),
    "top": Question("pages", "pages by PageRank", limit=20),
    "orphans": Question("pages", "pages in a sitemap that nothing links to"),
    "duplicates": Question(
        "duplicates", "pages with the same or nearly the same content", key=("kind", "pages")
    ),
    "hosts": Question("pages", "pages and outcomes by host", key=("host",)),
    "changes": Question(
        "pages", "what the last pass found new, changed or gone", key=("change", "url")
    ),
    "screens": Question(
        "states", "an application's screens, with the way to each", key=("screen",)
    ),
    "errors": Question(
        "states",
        "JavaScript errors, with the clicks that reproduce them",
        key=("kind", "message", "url"),
    ),
}


def question_named(name: str) -> Question:
    if name not in QUESTIONS:
        raise UsageError(f"unknown question {name!r}: ask one of {', '.join(QUESTIONS)}")
    return QUESTIONS[name]


async def ask(subject: Subject, name: str, *arguments: str, limit: int) -> Answer:
    """A `limit` of 0 asks for all rows."""
    question = question_named(name)
    needed = sum(not argument.startswith("[") for argument in question.arguments)
    if not needed <= len(arguments) <= len(question.arguments):
        raise UsageError(f"expected {' '.join(('CRAWL', name, *question.arguments))}")
    answerer = getattr(import_module(f"{__name__}.{question.module}"), name)
    answer: Answer = await answerer(subject, *arguments, limit=limit)
    return answer
