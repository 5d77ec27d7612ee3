"""A peer: the link graph with Crawlee's Parsel crawler, in memory."""

import asyncio
import sys
from urllib.parse import urljoin

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main(seed):
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(32, 32, desired_concurrency=32),
        configure_logging=False,
    )
    graph, seen = {}, {seed}

    @crawler.router.default_handler
    async def handle(context):
        url = context.request.url
        hrefs = context.selector.css("a::attr(href)").getall()
        links = graph[url] = list(dict.fromkeys(urljoin(url, href) for href in hrefs))
        new = [link for link in links if link not in seen and link.startswith(seed)]
        seen.update(new)
        await context.add_requests(new)

    await crawler.run([seed])


asyncio.run(main(sys.argv[1]))
