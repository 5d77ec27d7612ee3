"""What our spiders have in common: their arguments, and their place in a crawl."""

import inspect
import re
from collections.abc import AsyncIterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from scrapy import Spider

from crawlproj.addon import set_up_spider
from crawlproj.config.options import Options
from crawlproj.config.scrapy_settings import arguments_from
from crawlproj.frontier.interface import Frontier, frontier_of
from crawlproj.reading.parsers import Parsers
from crawlproj.reading.wanted import refuse_clashing_names
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import is_one_off

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.settings import BaseSettings

_MAX_UNPARSED_BYTES = 2 * 1024 * 1024
_TYPO = 0.8  # how like one of ours an unknown argument must be to count as a slip


class FrontierSpider(Spider):
    kind: ClassVar[str]  # which arguments it takes, and how it is analysed; a subclass keeps it
    default_arguments: ClassVar[dict[str, str]] = {}
    options: Options

    def __init__(self, name: str | None = None, **arguments: Any) -> None:
        """A subclass may pass any of our arguments on to this. The others become attributes."""
        ours = Options.names(self.kind)
        self._preset = {key: arguments.pop(key) for key in list(arguments) if key in ours}
        super().__init__(name, **arguments)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        set_up_spider(cls, settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *_: Any, **arguments: Any) -> Self:
        ours, declared = Options.names(cls.kind), inspect.signature(cls.__init__).parameters
        own = {key: value for key, value in arguments.items() if cls._takes_itself(key)}
        shared = {key: value for key, value in arguments.items() if key in ours and key in declared}
        spider = super().from_crawler(crawler, **own, **shared)
        given = {key: value for key, value in arguments.items() if key not in own}
        implied = {**arguments_from(crawler.settings), **spider._scrapy_attributes()}
        if is_one_off(cls, crawler.settings):
            implied["crawl"] = "unstored"
        spider.options = cls.parse_arguments({**implied, **spider._preset, **given})
        of_project = arguments_from(crawler.settings, below="cmdline").keys()
        spider.options.implied = frozenset(of_project - spider._preset.keys() - given.keys())
        return spider

    @classmethod
    def _takes_itself(cls, argument: str) -> bool:
        """Whether an argument is Scrapyd's or a subclass's own."""
        ours = Options.names(cls.kind)
        if argument.startswith("_") or argument in ours:
            return argument not in ours
        if cls.__module__.startswith("crawlproj."):
            return False
        is_declared = (
            hasattr(cls, argument) or argument in inspect.signature(cls.__init__).parameters
        )
        return is_declared or not get_close_matches(argument, ours, cutoff=_TYPO)

    def _scrapy_attributes(self) -> dict[str, str]:
        """The arguments that `start_urls` and `allowed_domains` stand for."""
        arguments = {"seeds": " ".join(self.start_urls)} if self.start_urls else {}
        if domains := getattr(self, "allowed_domains", None):
            names = "|".join(re.escape(domain.lower()) for domain in domains)
            arguments.update(scope="domain", allow=rf"^https?://([^/]*\.)?({names})(:\d+)?/")
        return arguments

    @classmethod
    def parse_arguments(cls, arguments: Mapping[str, object]) -> Options:
        defaults = cls.default_arguments if arguments.get("seeds") else {}
        options = Options.parse(cls.name, cls.kind, {**defaults, **arguments})
        refuse_clashing_names(options)
        return options

    async def start(self) -> AsyncIterator[Any]:
        """The seeds, `start_urls` among them, go into the frontier instead."""
        return
        yield

    def __dir__(self) -> list[str]:
        """Feeds read every attribute, and some of ours exist only once the crawl is open."""
        lazy = (property, cached_property)
        return [
            name
            for name in super().__dir__()
            if not isinstance(getattr(type(self), name, None), lazy)
        ]

    def warm_up(self) -> None:
        """Start the helper processes, while MongoDB is being opened."""
        self.parsers.start()
        if self.kind == "states" or self.options.render == "always":
            from crawlproj.browser.chromium import Chromium

            Chromium.from_crawler(self.crawler).warm_up()

    @property
    def is_saturated(self) -> bool:
        return self.parsers.waiting_bytes > _MAX_UNPARSED_BYTES

    @cached_property
    def run(self) -> Run:
        return Run.from_crawler(self.crawler)

    @cached_property
    def frontier(self) -> Frontier:
        return frontier_of(self.crawler)

    @cached_property
    def parsers(self) -> Parsers:
        return Parsers.from_crawler(self.crawler)
