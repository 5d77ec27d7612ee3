"""Generated parts of sites, finite or endless.

A part is made from a random source and the name of its folder or script, which it never leaves.
"""

import calendar
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from html import escape
from urllib.parse import parse_qsl, quote, unquote

ABOUT = "A paragraph that every page of this site has, as real pages do. " * 5
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


@dataclass
class Part:
    start: str
    answer: Callable[[str], str | None]  # the markup at a path, or None
    finite: set[str] = field(default_factory=set)  # the paths that a crawl must fetch
    identify: Callable[[str], str] = lambda path: path  # which of those a path is a copy of


def word(rng):
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4)))


def words(rng, number):
    """All different."""
    return [word(rng) + syllable for syllable in rng.sample(_SYLLABLES, number)]


def prose(seed, length=12):
    rng = random.Random(seed)
    return " ".join(word(rng) for _ in range(length))


def page(content, *links, title="A page", aside=""):
    anchors = "".join(f'<a href="{escape(link)}">more</a> ' for link in links)
    return (
        f'<!doctype html><title>{title}</title><header><a href="/">Home</a></header>'
        f"<p>{ABOUT}</p><div>{content}</div>{anchors}{aside}<p>All rights reserved.</p>"
    )


def url_form(rng, top, arity):
    """A way to write values into a URL and to read them back, with names that mean nothing."""
    names = [word(rng)[: rng.choice([2, 8])] + "xyz"[n] for n in range(arity)]
    template = rng.choice(
        [
            f"/{top}?" + "&".join(f"{name}={{}}" for name in names),
            f"/{top}/index.php?do=show&" + "&".join(f"{name}={{}}" for name in names),
            f"/{top}/" + "/".join("{}" for _ in names),
            f"/{top}/" + "/".join(f"{name}/{{}}" for name in names) + "/",
            f"/{top}/{names[0]}_" + "_".join("{}" for _ in names) + ".html",
        ]
    )
    known = {}

    def write(*values):
        known[path := template.format(*values)] = values
        return path

    return write, known.get


def _fixed(pages):
    return Part(next(iter(pages)), pages.get, set(pages))


def _chain(paths, content):
    return _fixed(
        {path: page(content(n, path), *paths[n + 1 : n + 2]) for n, path in enumerate(paths)}
    )


def _days(rng, top, days):
    write, _ = url_form(rng, top, 1)
    form, last = rng.choice(["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d"]), date(2024, 12, 31)
    return [write((last - timedelta(n)).strftime(form)) for n in range(days)]


def articles(rng, top, size=205):
    """Categories, and articles whose URLs add to their category's."""
    form = rng.choice(["/{}/index.php?cat={}", "/{}/?section=news{}"])
    name = "id" if "cat" in form else "article"
    pages = {f"/{top}/": page("Sections", *(form.format(top, n) for n in range(5)))}
    for section in range(5):
        listing = form.format(top, section)
        own = [f"{listing}&{name}={n}" for n in range(size // 5 - 1)]
        pages[listing] = page(prose(listing), *own)
        pages |= {path: page(prose(path), listing, *own[:5]) for path in own}
    return _fixed(pages)


def comics(rng, top, size=367):
    return _chain(_days(rng, top, size), lambda n, path: f'<img src="/strips{escape(path)}.png">')


def readings(rng, top, size=367):
    low, high = rng.choice([(5, 30), (1000, 3000)])
    return _chain(_days(rng, top, size), lambda n, path: f"Level: {rng.randint(low, high)}")


def gallery(rng, top, size=201):
    write, _ = url_form(rng, top, 1)
    names = [f"{rng.getrandbits(64):x}" if top < "m" else n for n in range(size)]
    image = '<img src="/blank.gif" data-src="/photos/{0}.jpg" alt="Photo {0}">'
    return _chain([write(name) for name in names], lambda n, path: image.format(names[n]))


def chain(rng, top, size=300):
    write, _ = url_form(rng, top, 1)
    return _chain([write(n) for n in range(size)], lambda n, path: f"Page {n}")


def catalogue(rng, top, size=400):
    write, _ = url_form(rng, top, 2)
    below = lambda n: (write(1, m) for m in range(10 * n + 1, min(10 * n + 11, size)))  # noqa: E731
    return _fixed({write(1, n): page(f"Item {n}", *below(n)) for n in range(size)})


def listing(rng, top, size=250):
    """Pages that differ in nothing but the article that each links to."""
    write, _ = url_form(rng, top, 1)
    paths, story = [write(n) for n in range(size)], f"/{top}/story/of/the/{{}}".format
    pages = {path: page("", story(n), *paths[n + 1 : n + 2]) for n, path in enumerate(paths)}
    return _fixed(pages | {story(n): page(prose(story(n))) for n in range(size)})


def diary(rng, top, size=367):
    """Most days are empty, at times for months."""
    filled = {*rng.sample(range(size), 8), *range(0, size, 120)}
    return _chain(_days(rng, top, size), lambda n, path: prose(path) if n in filled else "Nothing")


def translations(rng, top, size=60):
    """A manual whose missing translations are copies."""
    names, folders = words(rng, size), ["en", "da", "de", "es", "fr", "ja", "ru"]
    pages = {f"/{top}/": page("Languages", *(f"{folder}/{names[0]}" for folder in folders))}
    for folder in folders:
        for n, name in enumerate(names):
            pages[f"/{top}/{folder}/{name}"] = page(prose(name), *names[2 * n + 1 : 2 * n + 3])
    return _fixed(pages)


def _rotating(rng):
    pool = [prose(rng.random()) for _ in range(12)]
    return rng.choice(
        [
            lambda: "",
            lambda: f"<aside>{prose(rng.random())} {rng.random()}</aside>",
            lambda: "".join(f"<p>{text}</p>" for text in rng.sample(pool, 3)),
            lambda: f"<p>Made at 10:{rng.randint(10, 59)}:07 in {rng.random():.4f} seconds</p>",
        ]
    )


def months(rng, top):
    """Each month also links to its days, to a file and to a page that does not exist."""
    write, read = url_form(rng, top, 2)
    order, aside, with_days = rng.choice([1, -1]), _rotating(rng), rng.random() < 0.5

    def month_at(number):
        return write(*(number // 12, number % 12 + 1)[::order])

    def answer(path):
        if path.startswith(f"/{top}/day/"):
            return page(f"No events on {path.rpartition('/')[2]} from 9 to 17", aside=aside())
        if not read(path):
            return None
        year, month = read(path)[::order]
        links = [month_at(year * 12 + month - 1 + step) for step in (-12, -1, 1, 12)]
        links += [f"/{top}/day/of/{year}-{month:02}-{day:02}" for day in range(1, 29) if with_days]
        grid = calendar.HTMLCalendar().formatmonth(year, month)
        return page(grid, *links, f"/{top}/export/{year}-{month}.ics", aside=aside())

    return Part(month_at(2025 * 12), answer)


def timestamps(rng, top):
    write, read = url_form(rng, top, 1)
    aside, form = _rotating(rng), rng.choice(["%A, %d %B %Y", "%Y-%m-%d", "%s", "%b %d"])

    hours = rng.choice(["", "".join(f"<p>{hour}:00</p>" for hour in range(8, 20))])

    def answer(path):
        (now,) = read(path)
        shown = datetime.fromtimestamp(now, UTC).strftime(form)
        steps = (write(now + days * 86400) for days in (-7, -1, 1, 7))
        return page(f"No events for {shown}{hours}", *steps, aside=aside())

    return Part(write(1_735_689_600), answer)


def sessions(rng, top, size=40):
    """Every link to a finite set of pages has a new token."""
    form = rng.choice(["/(S({1}))/{0}.aspx", "/{0}/{1}/view", "/{0}?visit={1}"])
    letters, length = rng.choice(
        [("abcdefghijklmnopqrstuvwxyz012345", 24), ("0123456789abcdef", 32)]
    )
    names, known = words(rng, size), {}

    def link(n):
        known[
            path := f"/{top}" + form.format(names[n], "".join(rng.choices(letters, k=length)))
        ] = n
        return path

    def answer(path):
        n = known[path]
        return page(prose(names[n]), *map(link, [*range(6), *range(2 * n, min(2 * n + 2, size))]))

    return Part(link(0), answer, {top + name for name in names}, lambda p: top + names[known[p]])


def shop(rng, top, size=100):
    """Eight filters, in the path or in the query, over a finite list of products."""
    names = words(rng, 32)
    values = {names[n]: names[n + 1 : n + 4] for n in range(0, 32, 4)}
    products = [{(name, rng.choice(some)) for name, some in values.items()} for _ in range(size)]
    start, pair, between = rng.choice([("/", "{1}", "/"), ("/", "{}/{}", "/"), ("?", "{}={}", "&")])
    arrange, known = rng.choice([sorted, list]), {f"/{top}": ((), 0)}
    product = f"/{top}-item/{{}}".format

    def link(chosen, number=0):
        path = f"/{top}{start if chosen else ''}" + between.join(
            pair.format(*each) for each in arrange(chosen)
        )
        path += f"{'&' if '?' in path else '?'}page={number}" if number else ""
        known[path] = chosen, number
        return path

    def answer(path):
        if path not in known:
            return page(prose(path), f"/{top}")
        chosen, number = known[path]
        found = [n for n in range(size) if products[n].issuperset(chosen)]
        shown = found[10 * number : 10 * number + 10]
        links = [
            link((*chosen, (name, value)))
            for name in values.keys() - dict(chosen).keys()
            for value in values[name]
        ]
        links = sorted(links) + [link(chosen, number + 1)] * (len(found) > 10 * number + 10)
        rows = "".join(f"<li>{prose(n, 3)} <b>{n * 7} EUR</b></li>" for n in shown)
        return page(f"<h1>{len(found)} for {path}</h1>{rows}", *map(product, shown), *links)

    return Part(f"/{top}", answer, set(map(product, range(size))))


def not_found(rng, top):
    form, aside = rng.choice(["{}/", "{}/index.html", "{}/1/"]), _rotating(rng)
    links = [form.format(word(rng)) for _ in range(rng.choice([2, 5, 20]))]
    return Part(f"/{top}/", lambda path: page(f"Sorry, no {path} here", *links, aside=aside()))


def appended(rng, top):
    ways = rng.choice([["?q=x", "&q=x"], ["?q=x", "/?q=x"], ["/x", ";y"], ["?q=x", "%3Fq%3Dx"]])
    shown = rng.choice([str, unquote, quote])
    return Part(f"/{top}/a", lambda path: page(escape(shown(path)), *(path + way for way in ways)))


def empty_pages(rng, top):
    write, read = url_form(rng, top, 1)
    return Part(write(1), lambda path: page("No results", write(read(path)[0] + 1)))


def made_up_names(rng, top):
    """Every link has a parameter of a new name, and so a new shape."""
    return Part(
        f"/{top}?a=1", lambda path: page("Search", *(f"/{top}?{word(rng)}=1" for _ in range(3)))
    )


FINITE = [articles, comics, readings, gallery, chain, catalogue, listing, diary, translations]
ENDLESS = [months, timestamps, sessions, shop, not_found, appended, empty_pages, made_up_names]


class Mix:
    """A site of several parts, which its home page links to."""

    def __init__(self, seed, makers):
        rng = random.Random(seed)
        tops = [word(rng) + "abcdefghijklmnopqrstuvwxyz"[n] for n in range(len(makers))]
        self.parts = {top: make(rng, top) for top, make in zip(tops, makers, strict=True)}
        self.finite = set().union(*(part.finite for part in self.parts.values()))

    @classmethod
    def at_random(cls, seed, finite=3, endless=3):
        rng = random.Random(seed)
        return cls(seed, rng.sample(FINITE, finite) + rng.sample(ENDLESS, endless))

    def part_at(self, path):
        return next((part for top, part in self.parts.items() if path.startswith(top, 1)), None)

    def answer(self, path):
        if path == "/":
            return page("Welcome", *(part.start for part in self.parts.values()))
        part = self.part_at(path)
        return part and part.answer(path)

    def missed(self, paths):
        return self.finite - {part.identify(path) for path in paths if (part := self.part_at(path))}


def query_of(path):
    return dict(parse_qsl(path.partition("?")[2]))
