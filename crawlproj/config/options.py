"""The spiders' arguments, checked once into one typed object."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from hashlib import sha256
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crawlproj.config.seeds import Seeds
from crawlproj.errors import UsageError
from crawlproj.web.networks import Network
from crawlproj.web.urls import hostname_of

if TYPE_CHECKING:
    from crawlproj.config.profile import Profile

# What a crawl is about. Other values would mix two different graphs in one database.
DEFINING = (
    "profile",
    "scope",
    "allow",
    "deny",
    "extensions",
    "deny_extensions",
    "types",
    "deny_types",
    "ignore_params",
)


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


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "yes", "1", "false", "no", "0"):
        raise ValueError("expected true or false")
    return text.lower() in ("true", "yes", "1")


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error})") from None


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.lstrip(".") for word in text.lower().replace(",", " ").split())


def media_types(text: str) -> tuple[str, ...]:
    if not all("/" in word for word in _words(text)):
        raise ValueError("expected MIME types such as text/html or image/*")
    return _words(text)


def _networks(text: str) -> tuple[Network, ...]:
    return tuple(ip_network(word, strict=False) for word in _words(text))


def _crawl_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,62}", text):
        raise ValueError("a name has up to 63 letters, digits, hyphens and underscores")
    if text.lower() in ("admin", "config", "local"):
        raise ValueError("MongoDB keeps this name for itself")
    return text


def _checks(text: str) -> tuple[str, ...]:
    kinds = ("external", "assets", "anchors")
    named = tuple(map(choice(*kinds, "all"), _words(text)))
    return kinds if "all" in named else named


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def css_selector(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        raise ValueError("not a CSS selector") from None
    return text


def _selectors(text: str) -> dict[str, str]:
    from crawlproj.web.extract import parse_selectors

    return parse_selectors(text)


def _json_object(path: str) -> dict[str, Any]:
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise ValueError(f"cannot read this file: {error.strerror}") from None
    if not isinstance(content, dict):
        raise ValueError("expected a file with a JSON object")
    return content


def _storage_state(path: str) -> dict[str, Any]:
    state = _json_object(path)
    cookies, needed = state.get("cookies"), {"name", "value", "domain", "path"}
    if not isinstance(cookies, list) or not all(
        isinstance(c, dict) and c.keys() >= needed for c in cookies
    ):
        raise ValueError("expected a file written by Playwright's storage_state()")
    return state


def _profile(source: str) -> Profile:
    from crawlproj.config.profile import load_profile  # which uses the checks above

    return load_profile(source)


def hint_for(name: str, known: Collection[str]) -> str:
    guess = get_close_matches(name, known, n=1)
    return f"did you mean {guess[0]}?" if guess else f"use {', '.join(known)}"


_FOLLOWING = ("links", "harvest")
_CLICKING = ("states",)


def _argument(default: Any, parse: Callable[[str], object], kinds: tuple[str, ...] = ()) -> Any:
    """`kinds` are the spiders that take it, if not all do."""
    return field(default=default, repr=False, metadata={"parse": parse, "kinds": kinds})


@dataclass
class Options:
    """One field per argument; docs/arguments.md says what each means."""

    spider: str
    kind: str
    given: dict[str, str]  # the arguments as typed, without `seeds` and `crawl`
    seeds: Seeds | None = _argument(None, Seeds)
    crawl: str = _argument("", _crawl_name)
    scope: str = _argument("host", choice("prefix", "host", "domain", "web"))
    allow: re.Pattern[str] | None = _argument(None, pattern)
    deny: re.Pattern[str] | None = _argument(None, pattern)
    extensions: tuple[str, ...] = _argument((), _words)
    deny_extensions: tuple[str, ...] = _argument((), _words)
    types: tuple[str, ...] = _argument((), media_types)
    deny_types: tuple[str, ...] = _argument((), media_types)
    depth: int | None = _argument(None, whole_number(0), _FOLLOWING)
    pages: int | None = _argument(None, whole_number(1))
    host_pages: int | None = _argument(None, whole_number(1))
    time_limit: float | None = _argument(None, seconds)
    order: str = _argument("breadth", choice("breadth", "depth", "best"), _FOLLOWING)
    ascend: bool = _argument(False, _boolean, _FOLLOWING)
    sitemaps: bool = _argument(True, _boolean, _FOLLOWING)
    delay: float = _argument(0.25, seconds)
    connections: int = _argument(4, whole_number(1))
    private: tuple[Network, ...] = _argument((), _networks)
    robots: str = _argument("obey", choice("obey", "ignore"))
    writes: str = _argument("block", choice("block", "allow"))
    permit: re.Pattern[str] | None = _argument(None, pattern)
    revisit: str = _argument("uniform", choice("uniform", "proportional"), _FOLLOWING)
    bodies: bool = _argument(False, _boolean)
    check: tuple[str, ...] = _argument((), _checks, _FOLLOWING)
    ignore_params: tuple[str, ...] = _argument((), _names, _FOLLOWING)
    text: bool = _argument(False, _boolean, _FOLLOWING)
    extract: dict[str, str] | None = _argument(None, _selectors, _FOLLOWING)
    expand: str | None = _argument(None, css_selector, _FOLLOWING)
    render: str = _argument("auto", choice("auto", "never", "always"), _FOLLOWING)
    storage_state: dict[str, Any] | None = _argument(None, _storage_state)
    states: int = _argument(1000, whole_number(1), _CLICKING)
    clicks: int = _argument(10_000, whole_number(1), _CLICKING)
    explore: str = _argument("new", choice("new", "all"), _CLICKING)
    rows: int = _argument(3, whole_number(1), _CLICKING)
    avoid: str | None = _argument(None, css_selector, _CLICKING)
    ignore: str | None = _argument(None, css_selector, _CLICKING)
    inputs: dict[str, Any] | None = _argument(None, _json_object, _CLICKING)
    screenshots: bool = _argument(False, _boolean, _CLICKING)
    profile: Profile | None = _argument(None, _profile, ("harvest",))

    @classmethod
    def parse(cls, spider: str, kind: str, arguments: Mapping[str, object]) -> Options:
        typed = {name: str(value) for name, value in arguments.items()}
        given = {name: text for name, text in typed.items() if name not in ("seeds", "crawl")}
        for name in given.keys() & {"storage_state", "inputs"}:  # for workers in other folders
            given[name] = given[name] and str(Path(given[name]).expanduser().absolute())
        options = cls(spider, kind, given)
        options._set(dict(sorted(typed.items(), key=lambda item: item[0] == "seeds")))
        if options.profile:
            given["profile"] = options.profile.portable
        elif kind == "harvest" and (options.seeds or "profile" in given):
            raise UsageError("profile: give -a profile=xquery, or the path of a TOML file")
        if options.order == "best" and kind != "harvest":
            raise UsageError("order='best': only harvest has it; expected one of breadth, depth")
        if not options.crawl:
            options.crawl = options._default_name()
        return options

    @classmethod
    def names(cls, kind: str) -> dict[str, Callable[[str], object]]:
        """The arguments that a kind of spider takes, each with its parser."""
        return {
            each.name: each.metadata["parse"]
            for each in fields(cls)
            if each.metadata and kind in (each.metadata["kinds"] or (kind,))
        }

    def _set(self, arguments: Mapping[str, str]) -> None:
        parsers = self.names(self.kind)
        for name, text in arguments.items():
            if name not in parsers:
                raise UsageError(f"unknown argument {name!r}: {hint_for(name, parsers)}")
            try:
                setattr(self, name, parsers[name](text) if text else getattr(Options, name))
            except ValueError as error:
                shown = "" if name == "seeds" else f"={text!r}"
                raise UsageError(f"{name}{shown}: {error}") from None
        if self.profile:
            self.deny_extensions = tuple({*self.deny_extensions, *self.profile.never_downloaded})

    def _default_name(self) -> str:
        if self.seeds is None:
            raise UsageError("seeds: give -a seeds=URL or a seed file, or -a crawl=NAME to resume")
        defining = [f"{name}={self._defining(name)}" for name in DEFINING if getattr(self, name)]
        digest = sha256("\n".join([self.spider, self.seeds.digest, *defining]).encode())
        host = re.sub(r"[^a-z0-9]+", "-", hostname_of(self.seeds.first)).strip("-")
        return f"{host[:50]}-{digest.hexdigest()[:8]}"

    def _defining(self, name: str) -> str:
        value = getattr(self, name) or ""
        if name == "profile" and self.profile:
            return self.profile.fingerprint
        return (
            ",".join(sorted(value))
            if isinstance(value, tuple)
            else getattr(value, "pattern", value)
        )

    def reconcile(self, spider: str, stored: Mapping[str, str]) -> None:
        """Meet an existing crawl: take its options when joining, and refuse to redefine it."""
        before = Options(spider, self.kind, dict(stored))
        if spider == self.spider:
            before._set({name: text for name, text in stored.items() if name in DEFINING})
            if self.seeds is None:
                self._set({name: text for name, text in stored.items() if name not in self.given})
                self.given = {**stored, **self.given}
        if before.profile and self.profile and (changes := before.profile.changes(self.profile)):
            raise UsageError(
                f"crawl {self.crawl} was made with another profile ({'; '.join(changes)}): "
                "use the same one, or another -a crawl=NAME"
            )
        for name in ("spider", *DEFINING):
            was, now = before._defining(name), self._defining(name)
            if was != now:
                raise UsageError(
                    f"crawl {self.crawl} was made with {name}={was!r}, not {now!r}: "
                    "use the same value, or another -a crawl=NAME"
                )
