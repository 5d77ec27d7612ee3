"""Lets the components that Scrapy builds separately use the same collaborators."""

from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


class Component:
    """Something that Scrapy builds from a crawler."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class Shared(Component):
    """A component of which each crawler has exactly one, built when first asked for."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        instances: dict[type, Any] = vars(crawler).setdefault("crawlproj_shared", {})
        if cls not in instances:
            instances[cls] = cls(crawler)
        instance: Self = instances[cls]
        return instance
