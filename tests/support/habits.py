"""Spiders and components with a Scrapy user's ordinary habits. Tests copy this into a project."""

import json
import random
from pathlib import Path

import scrapy
from scrapy.exceptions import CloseSpider, DropItem, IgnoreRequest
from scrapy.http import Response
from scrapy_playwright.page import PageMethod

from crawlproj.spiders.links import LinksSpider


class Plain(LinksSpider):
    name = "plain"

    def closed(self, reason):
        Path("stats.json").write_text(json.dumps(self.crawler.stats.get_stats(), default=str))


class Shop(Plain):
    name = "shop"

    def __init__(self, base, category="all", **arguments):
        super().__init__(**arguments)
        self.start_urls = [f"{base}/{category}"]

    def parse(self, response):
        yield {"title": response.css("title::text").get(), "colour": self.colour}
        for path in ("/api", "/moved", "/missing", "/secret"):
            yield response.follow(path, self.api, errback=self.failed, meta=response.meta)

    def api(self, response):
        yield {"api": response.json(), "ip": str(response.ip_address)}

    def failed(self, failure):
        yield {"failed": type(failure.value).__name__}


class Wrapping(Plain):
    name = "wrapping"

    async def parse(self, response):
        for page in await super().parse(response):
            awaited = await scrapy.Request(response.urljoin("/api"))
            yield {**page, "api": awaited.json()}


class Clicking(Plain):
    name = "clicking"

    def parse(self, response):
        methods = [PageMethod("click", "button"), PageMethod("wait_for_selector", "#done")]
        meta = {"playwright": True, "playwright_page_methods": methods}
        yield response.follow("/app", self.rendered, meta=meta)
        meta = {"playwright": True, "playwright_include_page": True, **json.loads(self.more)}
        yield response.follow("/app?live", self.live, meta=meta)

    def rendered(self, response):
        yield {"text": response.css("#done::text").get(), "flags": response.flags}

    async def live(self, response):
        page = response.meta["playwright_page"]
        await page.click("button")
        yield {"text": await page.inner_text("#done")}
        await page.close()


class Picky:
    def process_request(self, request):
        if request.url.endswith("/ignored"):
            raise IgnoreRequest("not this one")
        if request.url.endswith("/rewritten"):
            return request.replace(url=request.url.replace("rewritten", "a"))

    def process_item(self, item):
        return {**item, "mine": 1}


class Census:
    def process_item(self, item):
        with open("census.txt", "a") as file:
            print(type(item).__name__, file=file)
        return dict(item)


class Chaos:
    """Raises, drops or copies at random, as a middleware of either kind and as a pipeline."""

    def __init__(self, crawler):
        self.random = random.Random(crawler.settings.getint("CHAOS_SEED"))
        self.raises = crawler.settings.getfloat("CHAOS_RAISES")

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def act(self, url, *habits):
        if self.random.random() < self.raises:
            raise self.random.choice([ZeroDivisionError(), CloseSpider("chaos")])
        habit = self.random.choice(habits) if self.random.random() < 0.1 else None
        if url.endswith(("/robots.txt", "/sitemap.xml", "/")) or "no-such-page" in url:
            return None
        if habit in ("ignore", "drop", "forget", "swallow"):
            with open("dropped.txt", "a") as file:
                print(url, file=file)
        return habit

    def process_request(self, request):
        habit = self.act(request.url, "ignore", "copy")
        if habit == "ignore":
            raise IgnoreRequest
        return request.copy() if habit == "copy" else None

    def process_response(self, request, response):
        habit = self.act(request.url, "ignore", "copy", "retry")
        if habit == "ignore":
            raise IgnoreRequest
        return request.copy() if habit == "retry" else response.copy() if habit else response

    def process_spider_input(self, response):
        if self.act(response.url, "ignore") == "ignore":
            raise IgnoreRequest

    async def process_spider_output(self, response, result):
        async for item in result:
            habit = self.act(item["url"], "drop", "copy")
            if habit != "drop":
                yield dict(item) if habit else item

    def process_spider_exception(self, response, exception):
        return [] if isinstance(exception, LookupError) else None

    def process_item(self, item):
        habit = self.act(item["url"], "drop", "forget", "copy")
        if habit == "drop":
            raise DropItem("chaos")
        return None if habit == "forget" else {**item} if habit else item


class Chaotic(Plain):
    name = "chaotic"

    def parse(self, response: Response):
        self.chaos = getattr(self, "chaos", None) or Chaos(self.crawler)
        if self.chaos.act(response.url, "swallow"):
            raise LookupError
