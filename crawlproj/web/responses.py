"""What a response's headers and first bytes mean."""

import re
import time
from email.utils import mktime_tz, parsedate_tz
from fnmatch import fnmatchcase

REDIRECTS = frozenset({301, 302, 303, 307, 308})
PUSHBACK = frozenset({429, 503})
SNIFFED_BYTES = 1024

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_WHOLE_DOCUMENT = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)*<(?:!doctype\s+html|html)[\s>]",
    re.I,
)
_SITEMAP = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^>]*>\s*)*<(?:urlset|sitemapindex|rss|feed)[\s>]"
)
_FRAGMENT = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|(?:head|body|title|meta|script|div|table|ul|h1|p|a|b|br)[\s>])",
    re.IGNORECASE,
)
_CHALLENGE_PAGE = re.compile(
    rb"_cf_chl_opt|cf-browser-verification|<title>Just a moment\.\.\.|captcha-delivery\.com"
    rb"|px-captcha|_Incapsula_Resource|sucuri_cloudproxy_js|ddos-guard/js-challenge"
    rb"|Attention Required! \| Cloudflare"
)
_LOGIN_URL = re.compile(
    r"(?<![a-z])(?:log[-_]?[io]n|sign[-_]?in|sso|oauth2?|auth(?:orize)?)(?![a-z])", re.IGNORECASE
)
_PROOF_OF_WORK_PAGE = b'<script id="anubis_challenge"'


def media_type(content_type: str | None) -> str | None:
    return (content_type or "").partition(";")[0].strip().lower()[:200] or None


def matches_type(media: str | None, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(media or "", pattern) for pattern in patterns)


def is_html(media: str | None, body: bytes) -> bool:
    """Whether a body is HTML, even where its type is missing or wrong."""
    start = body[:SNIFFED_BYTES]
    if media in _HTML_TYPES:
        if _SITEMAP.match(start):
            return False
        return start.startswith((b"\xff\xfe", b"\xfe\xff")) or not _is_binary(start)
    if media is None or "/" not in media:
        return bool(_WHOLE_DOCUMENT.match(start) or _FRAGMENT.match(start))
    return bool(_WHOLE_DOCUMENT.match(start))


def _is_binary(start: bytes) -> bool:
    return start.startswith((b"%PDF-", b"\x1f\x8b")) or (
        b"\0" in start and not start.lstrip().startswith(b"<")
    )


def leads_to_a_login(location: str) -> bool:
    return bool(_LOGIN_URL.search(location))


def retry_after(value: str, date: str | None = None) -> float | None:
    """Seconds to wait. A date counts from the server's own `Date`, as its clock may be off."""
    if re.fullmatch(r"\s*[0-9]+(\.[0-9]*)?\s*", value):
        return float(value)
    until = _timestamp(value)
    return None if until is None else max(0.0, until - (_timestamp(date or "") or time.time()))


def _timestamp(date: str) -> float | None:
    try:
        parts = parsedate_tz(date)
        return parts and mktime_tz(parts)
    except ValueError, OverflowError:
        return None


def is_challenge(status: int, mitigation: str | None, body: bytes) -> bool:
    """Whether a bot check stands in for the page. `mitigation` is the firewall's own header."""
    if mitigation in ("challenge", "captcha"):
        return True
    if status in (401, 403, 405, 429, 503) and _CHALLENGE_PAGE.search(body, 0, 65_536):
        return True
    # A source file may well hold the same words, but does not begin as a page does.
    return body.find(_PROOF_OF_WORK_PAGE, 0, 8192) >= 0 and bool(_WHOLE_DOCUMENT.match(body))
