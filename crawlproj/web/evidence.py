"""A close reading of a page: checksums of what it shows, apart from its surroundings and its URL.

The checksums only count repeats, so they need not be strong.
"""

import re
from collections.abc import Iterable
from itertools import chain, filterfalse
from typing import NamedTuple
from urllib.parse import unquote
from zlib import crc32

from turbohtml import Element

from crawlproj.web.shapes import MONTHS, UNIX_TIME, has_token, tail_of
from crawlproj.web.tree import parse_html
from crawlproj.web.urls import TOKEN, origin_of

_MOST_BLOCKS = 2000
_SECONDS_A_YEAR = 31_556_952
_DAYS_OF_A_MONTH = {str(day) for day in range(1, 29)}
_WEEKS_OF_A_YEAR = 53

_SURROUNDINGS = (
    "script, style, nav, aside, footer, [role=navigation], [role=complementary],"
    " [role=contentinfo], div#sidebar, div.sidebar, div#footer, div.footer"
)
_MEDIA = "img, source, video, audio, embed, object"
_SOURCES = ("src", "data-src", "data-original", "data-lazy-src", "srcset", "data-srcset", "data")
_WORD = re.compile(r"[^\W_]+")
_ASCII_GAPS = {code: chr(code) if chr(code).isalnum() else " " for code in range(128)}
_DIGIT = re.compile(r"\d")
_WEEKDAYS = "(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_DATE = re.compile(
    rf"\b(?:\d{{4}}[-/]\d\d?(?:[-/]\d\d?(?:[t ]\d\d?:[\d:]+z?)?)?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}"
    rf"|\d\d?:\d\d:\d\d|{UNIX_TIME}|week \d\d?|in [\d.]+ ?(?:ms|s|secs?|seconds)"
    rf"|(?:{_DAY}\.? )?(?:{MONTHS})\b\.?(?: {_DAY})?(?:,? \d{{4}})?"
    rf"|{_WEEKDAYS}(?:,? {_DAY})?)\b"
)
_SIGN_OF_A_DATE = re.compile(rf"\d|^(?:{MONTHS}|{_WEEKDAYS})$")


class Evidence(NamedTuple):
    blocks: list[int]  # each run of text, by its words alone
    images: list[int]
    wording: int  # all the blocks, in their order
    numbers: int  # all those that are not dates
    figures: int  # the same, without those that the URL explains
    whole: int  # the wording, the figures, and the numbers by which the page names itself
    names_itself: bool  # whether it has such numbers, as in "Page 7"


def read_evidence(body: bytes, url: str, content_type: str | None) -> Evidence:
    tree = parse_html(body, content_type)
    tree.remove(_SURROUNDINGS)
    main = tree.select_one("main") or tree
    media = [node for node in main.select(_MEDIA) if not _is_counter(node)]
    headings = [node.text for node in tree.select("title, h1")]
    texts = [*headings, *main.stripped_strings, *(node.attr("alt") or "" for node in media)]
    # Lines are blocks here, so that one pass of each pattern serves them all.
    text = _unescaped("\n".join(" ".join(each.split()) for each in texts))
    if has_token(url):
        text = TOKEN.sub("", text)
    dateless = _words_without_dates(text.lower().split("\n"))

    echo = set(_words(_unescaped(tail_of(url)).lower()))
    with_digits = set(filter(_DIGIT.search, set().union(*dateless)))
    numbers = list(filter(with_digits.__contains__, chain.from_iterable(dateless)))
    is_no_word = (echo | with_digits).__contains__
    lines = [line for words in dateless if (line := " ".join(filterfalse(is_no_word, words)))]
    blocks = list(dict.fromkeys(lines))
    blocks[_MOST_BLOCKS:] = ["\n".join(blocks[_MOST_BLOCKS:])]

    shows_a_month = _DAYS_OF_A_MONTH.issubset(numbers)
    explained = echo | _numbers_near(echo) | _small_numbers(shows_a_month)
    figures = " ".join(word for word in numbers if not _is_among(word, explained))
    named_by_date = shows_a_month or _DATE.search(" ".join(headings).lower())
    own_numbers = [] if named_by_date else sorted(echo.intersection(numbers))
    wording = "\n".join(lines)
    seed = crc32(origin_of(url).encode())
    return Evidence(
        blocks=_checksums(blocks, seed),
        images=_checksums(_sources(media)[:_MOST_BLOCKS], seed + 1),
        wording=crc32(wording.encode(), seed + 2),
        numbers=crc32(" ".join(numbers).encode(), seed + 5),
        figures=crc32(figures.encode(), seed + 3),
        whole=crc32(f"{wording}|{figures}|{own_numbers}".encode(), seed + 4),
        names_itself=bool(own_numbers),
    )


def _words(line: str) -> list[str]:
    return line.translate(_ASCII_GAPS).split() if line.isascii() else _WORD.findall(line)


def _words_without_dates(lines: list[str]) -> list[list[str]]:
    """The pattern for dates is slow, so it reads only lines with a word that could be in one."""
    words = list(map(_words, lines))
    signs = set(filter(_SIGN_OF_A_DATE.search, set().union(*words)))
    return [
        each if signs.isdisjoint(each) else _words(_DATE.sub("", line))
        for line, each in zip(lines, words, strict=True)
    ]


def _unescaped(text: str) -> str:
    """A page may show its URL with more escapes than it has, or with fewer."""
    return unquote(unquote(unquote(text)))


def _is_counter(node: Element) -> bool:
    """An image too small to see reports the visit, often by the page's URL and the time."""
    return node.attr("height") in ("0", "1") or node.attr("width") in ("0", "1")


def _sources(media: list[Element]) -> list[str]:
    return [" ".join(node.attr(name) or "" for name in _SOURCES) for node in media]


def _numbers_near(echo: set[str]) -> set[str]:
    """The URL's numbers and years, with their neighbours, as on Previous and Next."""
    numbers = set()
    for word in echo:
        if word.isdecimal() and len(word) <= 13:
            numbers.add(int(word))
            if len(word) in (6, 8):
                numbers.add(int(word[:4]))
            elif re.fullmatch(UNIX_TIME, word):
                numbers.add(1970 + int(word[:10]) // _SECONDS_A_YEAR)
    return {str(number + step) for number in numbers for step in (-1, 0, 1)}


def _small_numbers(shows_a_month: bool) -> set[str]:
    return {str(number) for number in range(_WEEKS_OF_A_YEAR + 1)} if shows_a_month else set()


def _is_among(number: str, explained: set[str]) -> bool:
    return number in explained or number.lstrip("0") in explained


def _checksums(texts: Iterable[str], seed: int) -> list[int]:
    return list({crc32(text.encode(), seed) for text in texts})
