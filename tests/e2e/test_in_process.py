"""The project inside a program's own reactor, and the parts of Scrapy that it leans on."""

import asyncio
import gc
import weakref

import pytest
from scrapy import signals
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.utils.defer import deferred_f_from_coro_f

from crawlproj.middlewares.robots import EXPIRY_SECONDS, RobotsMiddleware
from crawlproj.spiders.links import LinksSpider
from tests.support.servers import html, in_turn


@pytest.fixture
def run_spider(crawl):
    async def run(spider, seeds):
        runner = AsyncCrawlerRunner({"MONGO_URI": crawl.env["MONGO_URI"]})
        await asyncio.wait_for(runner.crawl(spider, seeds=seeds, crawl=crawl.name, delay=0), 60)

    return run


@deferred_f_from_coro_f
async def test_the_scheduler_wakes_the_engine_without_its_heartbeat(
    crawl, serve, run_spider, monkeypatch
):
    monkeypatch.setattr("scrapy.core.engine.ExecutionEngine._SLOT_HEARTBEAT_INTERVAL", 3600)
    await run_spider(LinksSpider, serve({"/": html("/a"), "/a": html("/b")}).url)
    assert len(crawl.pages()) == 3


@deferred_f_from_coro_f
async def test_robots_rules_expire_after_a_day(crawl, serve, run_spider):
    class DayLong(LinksSpider):
        def fields(self, response):
            cache = self.crawler.get_downloader_middleware(RobotsMiddleware).cache
            cache.expire(cache.timer() + EXPIRY_SECONDS)
            return {}

    server = serve({"/robots.txt": in_turn("", "User-agent: *\nDisallow: /a"), "/": html("/a")})
    await run_spider(DayLong, server.url)
    assert EXPIRY_SECONDS == 24 * 3600
    assert crawl.field("skipped", server.url) == {"/": None, "/a": "robots"}


@deferred_f_from_coro_f
async def test_an_unencodable_field_costs_only_its_page(crawl, serve, run_spider):
    class Careless(LinksSpider):
        def fields(self, response):
            return {"extra": 1 << 70 if response.url.endswith("/bad") else 1}

    server = serve({"/": html("/bad", "/good"), "/bad": html("/behind"), "/good": html()})
    await run_spider(Careless, server.url)
    pages = crawl.pages(server.url)
    assert pages["/bad"]["error"].startswith("could not be stored")
    assert (pages["/good"]["extra"], pages["/behind"]["status"]) == (1, 404)


@deferred_f_from_coro_f
async def test_an_exception_in_a_spider_stops_the_run_with_its_page_still_to_do(
    crawl, serve, run_spider
):
    class Buggy(LinksSpider):
        def fields(self, response):
            raise ZeroDivisionError

    server = serve({"/": html("/a")})
    await run_spider(Buggy, server.url)
    await run_spider(LinksSpider, server.url)
    assert (len(crawl.pages()), crawl.meta["pass"]) == (2, 1)


@deferred_f_from_coro_f
async def test_responses_are_freed_without_the_garbage_collector(crawl, serve, run_spider):
    responses = weakref.WeakSet()

    class Watching(LinksSpider):
        def fields(self, response):
            responses.add(response)
            return {"alive": len(responses)}

    gc.disable()
    try:
        await run_spider(Watching, serve({f"/{n or ''}": html(f"/{n + 1}") for n in range(50)}).url)
    finally:
        gc.enable()
    assert max(crawl.db.pages.distinct("alive")) < 5


@deferred_f_from_coro_f
async def test_a_listener_gets_pages_with_plain_links(crawl, serve):
    runner, items = AsyncCrawlerRunner({"MONGO_URI": crawl.env["MONGO_URI"]}), []
    crawler, server = runner.create_crawler(LinksSpider), serve({"/": html("/")})

    def listen(item):
        items.append(item)

    crawler.signals.connect(listen, signals.item_scraped)
    await runner.crawl(crawler, seeds=server.url, crawl=crawl.name, delay=0)
    assert [item["links"] for item in items] == [
        [{"url": f"{server.url}/", "text": "link", "rel": "", "line": 1}]
    ]


@deferred_f_from_coro_f
async def test_a_slow_pipeline_holds_the_crawl_back(crawl, serve):
    pages = {f"/{n}": html() for n in range(900)}
    server, gate, fetched_meanwhile = serve({"/": html(*pages), **pages}), asyncio.Event(), []

    class Slow:
        async def process_item(self, item):
            await gate.wait()
            return item

    async def open_gate_once_fetching_stops():
        before = -1
        while before < 500 or len(server.hits) > before:
            before = len(server.hits)
            await asyncio.sleep(0.3)
        fetched_meanwhile.append(before)
        gate.set()

    runner = AsyncCrawlerRunner({"MONGO_URI": crawl.env["MONGO_URI"], "ITEM_PIPELINES": {Slow: 1}})
    crawling = runner.crawl(LinksSpider, seeds=server.url, crawl=crawl.name, delay=0)
    await asyncio.wait_for(asyncio.gather(crawling, open_gate_once_fetching_stops()), 60)
    assert fetched_meanwhile[0] < 600 and len(crawl.pages()) == 901
