"""What a URL alone tells about traps: its shape, and whether it is a date or has run away."""

import re

from crawlproj.web.urls import TOKEN, path_and_query

MAX_SEGMENTS = 40
MAX_PARAMETERS = 40
_LONGEST_SHAPE = 200

MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
UNIX_TIME = r"1\d{9}(?:000)?|2[01]\d{8}"
_DATE = re.compile(
    rf"(?<![a-z\d])(?:(?:19|20)\d\d(?:[-/_.](?:w?\d\d?|{MONTHS})|[01]\d[0-3]\d(?:\d{6})?)"
    rf"|(?:\d\d?[-_.]|(?:{MONTHS})[-/_.])(?:19|20)\d\d|(?:y|yr|year)[=/]\d+|{UNIX_TIME})(?!\d)",
    re.IGNORECASE,
)
_YEAR = re.compile(
    r"(?<!page.)(?<!item.)(?<!id.)(?<!\Wp.)(?<!\d)(?:199\d|20[0-4]\d)(?:[01]\d)?(?!\d)",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r"(?:^|&)([^=&]*)=")
_DIGITS = re.compile(r"\d+")
_REPEATED_SEGMENTS = re.compile(r"((?:/(?!\d+(?:/|$))[^/]*+){1,6})\1{3}(?=/|$)")


def shape_of(url: str) -> str:
    """A URL's first folder, how deep it goes, and the names of its parameters.

    It leaves out the origin: `/shop/*`, `/cal?m=*&y=*`, `/*/**`.
    """
    path, query = path_and_query(url)
    shape = _top_of(path, bool(query)) + ("", "/*", "/*/*", "/**")[min(path.count("/") - 1, 3)]
    if query:
        names = sorted({_DIGITS.sub("N", name) for name in _NAME.findall(query)})
        shape += "?" + ("&".join(f"{name}=*" for name in names) or "*")
    return shape[:_LONGEST_SHAPE]


def shape_of_combinations(url: str) -> str:
    """All combinations of filters below one folder share a shape, however many each has."""
    path, query = path_and_query(url)
    return f"{_top_of(path, bool(query))[:_LONGEST_SHAPE]}/** (filters or folders combined)"


def _top_of(path: str, has_query: bool) -> str:
    top, slash, _ = path[1:].partition("/")
    is_name = (slash or has_query) and len(top) < 24 and not _DIGIT.search(top)
    return f"/{top}" if is_name else "/*"


def tail_of(url: str) -> str:
    """All of a key but its origin."""
    return url[url.index("/", 8) :]


def has_token(url: str) -> bool:
    return TOKEN.search(url, url.index("/", 8)) is not None


def has_date(url: str) -> bool:
    return _DATE.search(url, url.index("/", 8)) is not None


def may_have_date(url: str) -> bool | None:
    """Whether a number in a URL could be a year near ours, or None if it has no number."""
    tail = tail_of(url)
    return bool(_YEAR.search(tail) or has_date(url)) if _DIGIT.search(tail) else None


def repeats_a_folder(url: str) -> bool:
    names = [name for name in path_and_query(url)[0].split("/") if name and not name.isdigit()]
    return len(set(names)) < len(names)


def is_runaway_url(url: str) -> bool:
    """Whether a URL has grown by repeating itself."""
    path, query = path_and_query(url)
    segments = path.count("/")
    if segments > MAX_SEGMENTS or (segments > 3 and _REPEATED_SEGMENTS.search(path)):
        return True
    if "&" not in query and "%" not in query:
        return False
    pairs = [pair for pair in query.split("&") if pair]
    repeated = len(pairs) - len(set(pairs))
    return len(pairs) > MAX_PARAMETERS or repeated > 1 or "%252525" in query
