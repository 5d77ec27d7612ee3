"""`crawl --help`: each spider's arguments, from the definitions that parse them."""

import shlex
import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterator
from shutil import get_terminal_size
from textwrap import fill
from typing import TYPE_CHECKING, Any

from crawlproj.display.terminal import program

if TYPE_CHECKING:
    from crawlproj.config.arguments import Argument

_EXAMPLE_WIDTH = 30


class SpiderHelp(Action):
    """`const` is the settings. Naming a spider on the command line leaves the others out."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, *_: Any, **__: Any) -> None:
        from scrapy.spiderloader import get_spider_loader

        loader = get_spider_loader(self.const)
        names = [name for name in loader.list() if name in sys.argv] or loader.list()
        spiders = [each for each in map(loader.load, names) if hasattr(each, "parse_arguments")]
        spiders.sort(key=lambda spider: spider.name != "links")
        print(parser.format_help(), *describe(spiders), sep="\n")
        parser.exit()


def describe(spiders: list[Any]) -> Iterator[str]:
    """Each argument is listed once, under the spiders that take it."""
    from crawlproj.config.arguments import arguments_of

    groups: dict[tuple[str, ...], dict[str, str]] = {}
    taken = {spider: arguments_of(spider.kind) for spider in spiders}
    yield "Spiders\n======="
    for spider, arguments in taken.items():
        needed = [name for name in ("profile", "seeds") if name in arguments]
        example = " ".join(f"-a {_example(name, arguments[name])}" for name in needed)
        yield f"  {spider.name}: {_job_of(spider)}\n    {program()} crawl {spider.name} {example}"
        for name, argument in arguments.items():
            takers = [each for each in spiders if name in taken[each]]
            defaults = [
                f"{each.default_arguments[name]} for {each.name}"
                for each in takers
                if name in each.default_arguments
            ]
            if len(defaults) < len(takers) and argument.default not in (None, "", ()):
                defaults.insert(0, str(argument.default).lower())
            meaning = argument.meaning + (f" (default: {', '.join(defaults)})" if defaults else "")
            groups.setdefault(tuple(each.name for each in takers), {})[name] = fill(
                meaning,
                max(get_terminal_size().columns, 60),
                initial_indent=f"  {_example(name, argument)}".ljust(_EXAMPLE_WIDTH),
                subsequent_indent=" " * _EXAMPLE_WIDTH,
            )
    for names, lines in groups.items():
        title = f"Arguments of {', '.join(names)}, each as an example for -a"
        yield f"\n{title}\n{'=' * len(title)}"
        yield from lines.values()
    yield "\nWithout a default, an argument is off or has no limit. See docs/arguments.md."


def _example(name: str, argument: Argument) -> str:
    return f"{name}={shlex.quote(argument.example)}"


def _job_of(spider: type) -> str:
    """The first line of its docstring, or of its module's for one of ours."""
    is_ours = spider.__module__.startswith("crawlproj.")
    text = (sys.modules[spider.__module__] if is_ours else spider).__doc__ or "your own spider"
    return text.strip().partition("\n")[0].partition("` spider: ")[2 if is_ours else 0]
