"""The baseline: the link graph as a competent user of stock Scrapy would store it.

Run with `scrapy runspider`, outside this project's settings.
"""

import warnings
from urllib.parse import urldefrag, urlsplit

import scrapy
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor


class StockSpider(scrapy.Spider):
    name = "stock"
    custom_settings = {  # noqa: RUF012
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "COOKIES_ENABLED": False,
        "LOG_LEVEL": "WARNING",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
    extractor = LinkExtractor()
    meta = None

    async def start(self):
        with warnings.catch_warnings(action="ignore"):
            import pymongo
        self.pages = pymongo.MongoClient(self.settings["MONGO_URI"])[self.crawl].pages
        self.batch = []
        urls = self.seeds.split()
        self.seen = set(urls)
        self.hosts = {urlsplit(url).netloc for url in urls}
        for url in urls:
            yield scrapy.Request(url, dont_filter=True, meta=self.meta)

    def parse(self, response):
        if not isinstance(response, HtmlResponse):
            return
        links = {}
        for link in self.extractor.extract_links(response):
            links.setdefault(urldefrag(link.url).url, link.text)
        page = {
            "url": response.url,
            "status": response.status,
            "title": response.css("title::text").get(),
            "links": [{"url": url, "text": text} for url, text in links.items()],
        }
        self.batch.append(page | self.more_fields(response))
        if len(self.batch) >= 500:
            self.insert()
        for url in links:
            if url not in self.seen:
                self.seen.add(url)
                if urlsplit(url).netloc in self.hosts:
                    yield scrapy.Request(url, dont_filter=True, meta=self.meta)

    def more_fields(self, response):
        return {}

    def insert(self):
        if self.batch:
            self.pages.insert_many(self.batch, ordered=False)
            self.batch = []

    def closed(self, reason):
        self.insert()
