"""Turns the text of an argument or a setting into its value, or raises ValueError with advice."""

import json
import math
import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawlproj.web.networks import Network

if TYPE_CHECKING:
    from crawlproj.config.profile import Profile


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,15}", text) or int(text) < least:
            raise ValueError(f"expected a whole number of at least {least}")
        return int(text)

    return parse


def seconds(text: str) -> float:
    match = re.fullmatch(r"([0-9]*\.?[0-9]+(?:e-?[0-9]+)?) ?([smh]?)", text)
    if not match or not math.isfinite(float(match[1])):
        raise ValueError("expected a time such as 0.5, 90s, 10m or 2h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def choice(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")
        return text

    return parse


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "yes", "1", "false", "no", "0"):
        raise ValueError("expected true or false")
    return text.lower() in ("true", "yes", "1")


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error})") from None


def words(text: str) -> tuple[str, ...]:
    return tuple(word.lstrip(".") for word in text.lower().replace(",", " ").split())


def media_types(text: str) -> tuple[str, ...]:
    if not all("/" in word for word in words(text)):
        raise ValueError("expected MIME types such as text/html or image/*")
    return words(text)


def networks(text: str) -> tuple[Network, ...]:
    return tuple(ip_network(word, strict=False) for word in words(text))


def crawl_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,62}", text):
        raise ValueError("a name has up to 63 letters, digits, hyphens and underscores")
    if text.lower() in ("admin", "config", "local"):
        raise ValueError("MongoDB keeps this name for itself")
    return text


def checks(text: str) -> tuple[str, ...]:
    kinds = ("external", "assets", "anchors")
    named = tuple(map(choice(*kinds, "all"), words(text)))
    return kinds if "all" in named else named


def names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def css_selector(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        raise ValueError("not a CSS selector") from None
    return text


def selectors(text: str) -> dict[str, str]:
    from crawlproj.web.extract import parse_selectors

    return parse_selectors(text)


def json_object(path: str) -> dict[str, Any]:
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise ValueError(f"cannot read this file: {error.strerror}") from None
    if not isinstance(content, dict):
        raise ValueError("expected a file with a JSON object")
    return content


def storage_state(path: str) -> dict[str, Any]:
    state = json_object(path)
    cookies, needed = state.get("cookies"), {"name", "value", "domain", "path"}
    if not isinstance(cookies, list) or not all(
        isinstance(c, dict) and c.keys() >= needed for c in cookies
    ):
        raise ValueError("expected a file written by Playwright's storage_state()")
    return state


def profile(source: str) -> Profile:
    from crawlproj.config.profile import load_profile  # which uses the checks above

    return load_profile(source)


def hint_for(name: str, known: Collection[str]) -> str:
    guess = get_close_matches(name, known, n=1)
    return f"did you mean {guess[0]}?" if guess else f"use {', '.join(known)}"
