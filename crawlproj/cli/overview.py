"""The list of commands: this project's by job, apart from those that Scrapy brings."""

from importlib import import_module
from pkgutil import iter_modules
from textwrap import fill

import scrapy.commands

from crawlproj import __version__, commands
from crawlproj.display.terminal import program

_CRAWLING = ["crawl", "workers", "status", "drop", "db"]


def print_overview() -> None:
    ours = [module.name for module in iter_modules(commands.__path__)]
    theirs = [each.name for each in iter_modules(scrapy.commands.__path__) if each.name not in ours]
    print(f"crawlproj {__version__} maps websites into MongoDB.\n")
    print(f"  {program()} crawl links -a seeds=https://example.org")
    print(f"  {program()} query example broken")
    for title, names in (
        ("Crawl", _CRAWLING),
        ("Read a crawl", [name for name in ours if name not in _CRAWLING]),
    ):
        print(f"\n{title}:")
        for name in names:
            command = import_module(f"{commands.__name__}.{name}").Command()
            print(f"  {name:<10}{command.short_desc()}")
    print(f"\n`{program()} COMMAND --help` tells more. Scrapy's own commands are there too:")
    print(fill(", ".join(theirs), initial_indent="  ", subsequent_indent="  "))
