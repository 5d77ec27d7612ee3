"""The one private part of Scrapy that is used. The dependency's version is bounded for it."""

from scrapy.crawler import Crawler


def wake_engine(crawler: Crawler) -> None:
    """Make the engine ask the scheduler now. Left alone, an idle one asks every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()
