"""This project's settings, from Scrapy's settings or the environment, as one typed object."""

import json
import os
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from platformdirs import user_data_path

from crawlproj.config.parsers import seconds, whole_number
from crawlproj.errors import UsageError
from crawlproj.web.urls import origin_of, resolve, resolve_key, split_credentials

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

MIB = 1024 * 1024


def _positive_seconds(text: str) -> float:
    if not seconds(text):
        raise ValueError("expected more than 0 seconds")
    return seconds(text)


def _limit(text: str) -> int:
    """As in Scrapy, 0 is no limit."""
    return whole_number(0)(text) or 1 << 50


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _certificates(text: str) -> Path:
    try:
        ssl.create_default_context(cafile=_path(text))
    except OSError:
        raise ValueError(f"{text!r} is not a file of PEM certificates") from None
    return _path(text)


def _proxy(text: str) -> str:
    url = urlsplit(text)
    if url.scheme != "http" or not url.hostname or not url.netloc.rpartition(":")[2].isdigit():
        raise ValueError("expected http://[user:password@]host:port")
    return text


def _origin(text: str) -> str:
    if (url := resolve_key(text)) is None:
        raise ValueError("expected an origin such as https://example.org")
    return origin_of(url)


def _urls(text: str) -> tuple[str, ...]:
    urls = [resolve(word) for word in text.split()]
    if None in urls:
        raise ValueError("expected http(s) URLs, with white space between them")
    return tuple(split_credentials(url)[0] for url in urls if url)


def _login(text: str) -> str:
    if ":" not in text:
        raise ValueError("expected user:password")
    return text


def _logins(text: str) -> dict[str, str]:
    logins = json.loads(text)
    if not isinstance(logins, dict):
        raise ValueError('expected JSON such as {"https://example.org": "user:password"}')
    return {_origin(origin): str(login) for origin, login in logins.items()}


def _header_value(text: str) -> str:
    if not text.isprintable():
        raise ValueError("a header cannot hold line breaks or control characters")
    return text


def _headers(text: str) -> dict[str, str]:
    if text.lstrip().startswith("{"):
        pairs = [(name, ":", str(value)) for name, value in json.loads(text).items()]
    else:
        pairs = [line.partition(":") for line in text.splitlines() if line.strip()]
    if not all(colon and name.strip().replace("-", "_").isidentifier() for name, colon, _ in pairs):
        raise ValueError("expected 'Name: value' lines or a JSON object")
    return {name.strip().title(): _header_value(value.strip()) for name, _, value in pairs}


def _host_map(text: str) -> dict[str, list[str]]:
    mapping: dict[str, list[str]] = {}
    for pair in text.replace(",", " ").split():
        name, equals, address = pair.partition("=")
        if not equals:
            raise ValueError("expected name=address, comma separated")
        mapping.setdefault(name.lower(), []).append(str(ip_address(address.strip("[]"))))
    return mapping


def _setting(name: str, default: Any, parse: Callable[[str], object]) -> Any:
    # No field is shown in a traceback or a log, since several hold credentials.
    return field(default=default, repr=False, metadata={"name": name, "parse": parse})


@dataclass(frozen=True)
class Config:
    """One field per setting; docs/arguments.md says what each means."""

    mongo_uri: str | None = _setting("MONGO_URI", None, str)
    data_dir: Path = _setting("CRAWL_DATA_DIR", user_data_path("crawlproj"), _path)
    outage_seconds: float = _setting("CRAWL_OUTAGE_SECONDS", 600.0, _positive_seconds)
    lease_seconds: float = _setting("CRAWL_LEASE_SECONDS", 20.0, _positive_seconds)
    flush_pages: int = _setting("CRAWL_FLUSH_PAGES", 500, whole_number(1))
    flush_seconds: float = _setting("CRAWL_FLUSH_SECONDS", 1.0, _positive_seconds)

    proxy: str | None = _setting("CRAWL_PROXY", None, _proxy)
    auth: str | None = _setting("CRAWL_AUTH", None, _login)
    logins: dict[str, str] | None = _setting("CRAWL_LOGINS", None, _logins)
    seed_tokens: tuple[str, ...] = _setting("CRAWL_SEED_TOKENS", (), _urls)
    headers: dict[str, str] | None = _setting("CRAWL_HEADERS", None, _headers)
    cookies: str | None = _setting("CRAWL_COOKIES", None, _header_value)
    auth_origin: str | None = _setting("CRAWL_AUTH_ORIGIN", None, _origin)
    ca_file: Path | None = _setting("CRAWL_CA_FILE", None, _certificates)
    resolve: dict[str, list[str]] | None = _setting("CRAWL_RESOLVE", None, _host_map)
    dns_servers: str | None = _setting("CRAWL_DNS_SERVERS", None, str)

    max_bytes: int = _setting("DOWNLOAD_MAXSIZE", 16 * MIB, _limit)
    response_seconds: float = _setting("DOWNLOAD_TIMEOUT", 60.0, _positive_seconds)
    max_url_length: int = _setting("URLLENGTH_LIMIT", 2083, _limit)
    max_redirects: int = _setting("REDIRECT_MAX_TIMES", 20, whole_number(0))
    retries: int = _setting("RETRY_TIMES", 2, whole_number(0))
    backoff_seconds: float = _setting("CRAWL_BACKOFF_SECONDS", 1.0, _positive_seconds)
    max_pause_seconds: float = _setting("CRAWL_MAX_PAUSE_SECONDS", 300.0, _positive_seconds)
    host_wait_seconds: float = _setting("CRAWL_HOST_WAIT_SECONDS", 600.0, _positive_seconds)
    max_links: int = _setting("CRAWL_MAX_LINKS", 50_000, whole_number(1))
    parse_seconds: float = _setting("CRAWL_PARSE_SECONDS", 1.0, _positive_seconds)
    parse_bytes: int = _setting("CRAWL_PARSE_BYTES", 1024 * MIB, whole_number(256 * MIB))
    sitemap_bytes: int = _setting("CRAWL_SITEMAP_BYTES", 50 * MIB, whole_number(1))
    sitemap_depth: int = _setting("CRAWL_SITEMAP_DEPTH", 5, whole_number(0))
    early_seconds: float = _setting("CRAWL_EARLY_SECONDS", 0.0, seconds)
    tabs: int = _setting("CRAWL_TABS", 4, whole_number(1))
    settle_seconds: float = _setting("CRAWL_SETTLE_SECONDS", 10.0, _positive_seconds)
    scroll_rounds: int = _setting("CRAWL_SCROLL_ROUNDS", 40, whole_number(1))
    always_compare: int = _setting("CRAWL_ALWAYS_COMPARE", 0, whole_number(0))
    trap_patience: int = _setting("CRAWL_TRAP_PATIENCE", 25, whole_number(0))

    @classmethod
    def read(cls, settings: BaseSettings) -> Config:
        """`-s` comes first, then the environment, then a project's settings module."""
        values = {}
        for setting in fields(cls):
            name = setting.metadata["name"]
            priority = settings.getpriority(name) or 0
            value = settings[name] if priority else None  # Scrapy's own defaults are not ours
            if priority < _COMMAND_LINE:
                value = os.environ.get(name) or value
            if value is not None and value != "":
                text = (
                    str(value)
                    if isinstance(value, str | int | float | Path)
                    else json.dumps(dict(value))
                )
                try:
                    values[setting.name] = setting.metadata["parse"](text)
                except ValueError as error:
                    raise UsageError(f"{name}: {error}") from None
        if not settings.getbool("RETRY_ENABLED", True):
            values["retries"] = 0
        return cls(**values)


_COMMAND_LINE = 40
