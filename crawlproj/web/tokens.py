"""Swaps the tokens in seeds, such as `?access_token=`, for stand-ins and back.

A token becomes its stand-in as the seed is read and in every response of its origin, and turns
back only on the way to that origin. So nothing that is stored, logged or rendered can hold it,
and yet the site is asked for exactly the URLs that it links to.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import count, islice
from typing import NamedTuple
from urllib.parse import quote, unquote

from crawlproj.web.secrets import is_secret_parameter
from crawlproj.web.urls import origin_of

STAND_IN = re.compile(rb"hidden-[0-9a-f]{8}")
_PARAMETER = re.compile(r"(?<=[?&])([^?&#=]+)=([^&#]+)")
# A value that could not be a word of the page is hidden wherever it appears.
_DISTINCTIVE = re.compile(r".{16,}|(?=.*\d)(?=.*\D).{8,}")
# With a token for each seed, a response is searched for its own and for this many others.
_MOST_SEARCHED = 64


class _Token(NamedTuple):
    value: bytes
    pattern: re.Pattern[bytes] | None  # for a value that counts only after its parameter's name


class Tokens:
    def __init__(self) -> None:
        self.urls: list[str] = []  # hiding these again gives the same stand-ins
        self._by_origin: dict[str, dict[bytes, _Token]] = {}
        self._stand_ins: dict[tuple[str, str], bytes] = {}
        self._forms: dict[bytes, list[bytes]] = {}  # the stand-ins of one token's spellings

    def __bool__(self) -> bool:
        return bool(self.urls)

    def covers(self, origin: str) -> bool:
        return origin in self._by_origin

    def hide_in_seed(self, url: str) -> str:
        """A stand-in depends on the rest of the URL, so a renewed token keeps its crawl."""
        origin, known = origin_of(url), len(self._stand_ins)
        place = _PARAMETER.sub(lambda p: p[1] if is_secret_parameter(p[1], p[2]) else p[0], url)

        def swap(parameter: re.Match[str]) -> str:
            name, value = parameter.groups()
            if not is_secret_parameter(name, value):
                return parameter[0]
            # A site may repeat it decoded, or encoded once more inside another URL.
            forms = (value, unquote(value), quote(value, safe=""))
            for form in forms:
                if (origin, form) not in self._stand_ins:
                    self._add(origin, place, name, form)
            stand_ins = [self._stand_ins[origin, form] for form in forms]
            self._forms[stand_ins[0]] = stand_ins
            return f"{name}={stand_ins[0].decode()}"

        hidden = _PARAMETER.sub(swap, url)
        if len(self._stand_ins) > known:
            self.urls.append(url)
        return hidden

    def _add(self, origin: str, place: str, name: str, value: str) -> None:
        after_name = rf"(?<={re.escape(name)}=){re.escape(value)}(?![\w%.~+-])".encode()
        token = _Token(
            value.encode(), None if _DISTINCTIVE.fullmatch(value) else re.compile(after_name)
        )
        tokens = self._by_origin.setdefault(origin, {})
        stand_in = next(each for each in _names_for(place) if each not in tokens)
        self._stand_ins[origin, value] = stand_in
        for entitled in {origin, origin.replace("http:", "https:", 1)}:
            self._by_origin.setdefault(entitled, {})[stand_in] = token

    def reveal(self, origin: str, data: bytes) -> bytes:
        tokens = self._by_origin[origin]
        return STAND_IN.sub(lambda m: tokens[m[0]].value if m[0] in tokens else m[0], data)

    def hide(self, url: str, data: bytes) -> bytes:
        """A part of the response to `url`, without the tokens of its origin."""
        tokens = self._by_origin[origin_of(url)]
        searched = set(islice(tokens, _MOST_SEARCHED))
        for own in STAND_IN.findall(url.encode()):
            searched.update(self._forms.get(own, ()))
        found = [each for each in searched if each in tokens and tokens[each].value in data]
        for stand_in in sorted(found, key=lambda each: (-len(tokens[each].value), each)):
            value, pattern = tokens[stand_in]
            data = pattern.sub(stand_in, data) if pattern else data.replace(value, stand_in)
        return data


def _names_for(place: str) -> Iterator[bytes]:
    for number in count():
        yield f"hidden-{sha256(f'{number} {place}'.encode()).hexdigest()[:8]}".encode()
