"""Reads the `seeds` argument: URLs, or a file as people save one."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from crawlproj.config.seed_files import BARE_HOST, read_seed_file
from crawlproj.errors import UsageError
from crawlproj.web.networks import is_private, parse_address
from crawlproj.web.secrets import safe_to_echo
from crawlproj.web.tokens import Tokens
from crawlproj.web.urls import (
    hostname_of,
    key_of,
    origin_of,
    resolve,
    split_credentials,
)

_SEPARATOR = re.compile(r",?\s+|,(?=https?://)", re.IGNORECASE)
_NEXT_URL = re.compile(r"[,\s](?=https?://)", re.IGNORECASE)
_FILE_NAME = re.compile(r"[./~].*|[^:]*\.(?:txt|csv|tsv|lst|list|urls)|[^/:]*\.html?", re.I)
# `http://ann:12/34@example.org` parses, as port 12 of a host named ann.
_BROKEN_LOGIN = re.compile(
    r"https?://(?:[^/]*@[\w-]+|(?!localhost:)[\w-]+:\d*)[/?#\\].*(?<![/=])@[\w-]+[.:/]",
    re.IGNORECASE,
)


class Seed(NamedTuple):
    url: str
    label: str | None
    # Whoever wrote a seed file may control what its names resolve to.
    opens_private: bool


class Seeds:
    """The seeds of a run. Building this checks them all; iterating reads them again."""

    def __init__(self, argument: str) -> None:
        self._argument = argument.strip()
        self._file = _seed_file(self._argument)
        self.credentials: dict[str, str] = {}
        self.tokens = Tokens()
        digest = sha256()
        first = None
        for seed in self:
            first = first or seed.url
            digest.update(f"{seed.url}\n".encode())
        if first is None:
            raise UsageError(f"seeds: no URL found in {self._argument!r}")
        self.first = first
        self.digest = digest.hexdigest()

    def __iter__(self) -> Iterator[Seed]:
        if self._file is None:
            cells = ((0, text, None) for text in _SEPARATOR.split(self._argument) if text)
        for line, text, label in read_seed_file(self._file) if self._file else cells:
            url = _seed_url(text)
            if url is None:
                raise self._refusal(line, text)
            if "@" in url:
                url, credentials = split_credentials(url)
                if credentials:
                    self.credentials[origin_of(url)] = unquote(credentials)
            if "=" in url:
                url = self.tokens.hide_in_seed(url)
            name = hostname_of(url)
            is_address = (name[-1].isdigit() or ":" in name) and parse_address(name) is not None
            yield Seed(key_of(url, routes=True), label, self._file is None or is_address)

    def _refusal(self, line: int, text: str) -> UsageError:
        place = f"{self._file}, line {line}: " if self._file else ""
        if not self._file and "@" in self._argument:  # a space in a password has split its URL
            rest = _NEXT_URL.split(self._argument[self._argument.index(text) :])[0]
            text = rest if "@" in rest else text
        advice = "; in a login, write / as %2F, a space as %20, # as %23 and ? as %3F"
        return UsageError(
            f"seeds: {place}{safe_to_echo(text)!r} is not an http(s) URL"
            + (advice if "@" in text else "")
        )


def _seed_file(argument: str) -> Path | None:
    if not argument or "://" in argument:
        return None
    path = Path(argument).expanduser()
    if len(argument) < 250 and path.exists() and not path.is_dir():
        if not path.is_file():
            raise UsageError(f"seeds: {argument} must be a regular file, since it is read twice")
        return path
    if _FILE_NAME.fullmatch(argument):
        raise UsageError(f"seeds: there is no file {argument!r}")
    return None


def _seed_url(text: str) -> str | None:
    if text[:8].lower().startswith(("http://", "https://")):
        return None if "@" in text and _BROKEN_LOGIN.match(text) else resolve(text)
    if not BARE_HOST.match(text) or (url := resolve(f"https://{text}")) is None:
        return None
    name = hostname_of(url)
    local = name == "localhost" or is_private(name) or origin_of(url).rpartition(":")[2].isdigit()
    return resolve(f"http://{text}") if local else url
