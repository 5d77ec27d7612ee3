"""MongoDB's text index on `pages`. The first search makes it, so other crawls never pay for it."""

from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.findings import HEALTHY, Selection

WEIGHTS = {"title": 10, "h1": 5, "description": 3, "markdown": 1}
_NAME = "words"
# The languages whose word forms MongoDB knows.
_STEMMED = (
    "da",
    "de",
    "en",
    "es",
    "fi",
    "fr",
    "hu",
    "it",
    "nb",
    "nl",
    "pt",
    "ro",
    "ru",
    "sv",
    "tr",
)
_SAMPLE = 1000


class TextIndex:
    def __init__(self, store: CrawlStore) -> None:
        self._pages = store.pages.table

    async def exists(self) -> bool:
        return _NAME in await self._pages.run(self._pages.collection.index_information)

    async def create(self) -> None:
        language = await self._usual_language()
        await self._pages.run(
            lambda: self._pages.collection.create_index(
                [(name, "text") for name in WEIGHTS],
                name=_NAME,
                weights=WEIGHTS,
                default_language=language if language in _STEMMED else "none",
                # By default a page's own field `language` would be obeyed, and could be refused.
                language_override="_text_language",
            )
        )

    async def _usual_language(self) -> str:
        """Pages that name none are most often English."""
        language = {"$toLower": {"$substrCP": [{"$ifNull": ["$lang", "en"]}, 0, 2]}}
        counts = await self._pages.aggregate(
            [{"$match": HEALTHY}, {"$limit": _SAMPLE}, {"$sortByCount": language}, {"$limit": 1}]
        )
        return str(counts[0]["_id"]) if counts else "en"

    async def search(self, words: str, limit: int) -> Selection:
        """The best pages first, with `url`, `score` and the indexed fields."""
        query: Document = {**HEALTHY, "$text": {"$search": words.replace("\0", " ")}}
        fields = {**dict.fromkeys(("url", *WEIGHTS), True), "score": {"$meta": "textScore"}}
        best: list[Document] = [{"$sort": {"score": {"$meta": "textScore"}, "url": 1}}]
        best += [{"$limit": limit}] if limit else []
        rows = await self._pages.aggregate([{"$match": query}, *best, {"$project": fields}])
        total = await self._pages.count(query) if 0 < limit == len(rows) else len(rows)
        return Selection(rows, total)
