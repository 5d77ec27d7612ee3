"""The `harvest` spider: a focused crawl that collects the documents matching a profile."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

from crawlproj.harvest.follow import BestFirstFollower
from crawlproj.harvest.reader import HarvestReader, fill_harvest_fields
from crawlproj.reading.following import Follower
from crawlproj.spiders.links import LinksSpider
from crawlproj.store.documents import count_documents

if TYPE_CHECKING:
    from scrapy import Request

    from crawlproj.config.profile import Profile
    from crawlproj.frontier.window import Visit
    from crawlproj.items import Page
    from crawlproj.store.connection import Document


class HarvestSpider(LinksSpider):
    name = "harvest"
    kind = "harvest"
    default_arguments: ClassVar[dict[str, str]] = {
        "scope": "web",
        "pages": "100000",
        "order": "best",
    }

    @property
    def is_saturated(self) -> bool:
        return super().is_saturated or self.reader.is_saturated

    def request_for(self, visit: Visit) -> Request:
        request, entry = super().request_for(visit), visit.entry
        if not entry.is_check_only and (usual := visit.body_limit):
            visit.body_limit = partial(self.reader.limit_for_document, entry.url, usual)
        return request

    async def follow(self, visit: Visit, page: Page, *, set_cookie: bool = False) -> None:
        fill_harvest_fields(page, visit.stored)
        await super().follow(visit, page, set_cookie=set_cookie)

    async def finish_pass(self, *, complete: bool) -> Document:
        counts = await count_documents(self.frontier.store)
        invalid = sum(number for (_, valid), number in counts.items() if not valid)
        return {"documents": counts.total(), "documents_invalid": invalid}

    def closed(self, reason: str) -> None:
        if "reader" in vars(self):
            self.reader.judge.close()

    @property
    def profile(self) -> Profile:
        assert self.options.profile is not None
        return self.options.profile

    @cached_property
    def reader(self) -> HarvestReader:
        return HarvestReader(self.run, self.parsers, self.profile)

    @cached_property
    def follower(self) -> Follower:
        if self.options.order == "best":
            return BestFirstFollower(self.run, self.frontier, self.profile)
        return Follower(self.run, self.frontier)
