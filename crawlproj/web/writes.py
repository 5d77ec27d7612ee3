"""Tells the requests of a page that may change data from those that only read it."""

import json
import re
from urllib.parse import parse_qs

from crawlproj.web.actions import (
    commands_in,
    is_reading_command,
    link_sign,
    rule_against,
    url_signs,
)
from crawlproj.web.urls import hostname_of, path_and_query

_ANALYTICS_HOST = re.compile(
    r"(?:^|\.)(?:google-analytics\.com|analytics\.google\.com|googletagmanager\.com|doubleclick\.net"
    r"|googlesyndication\.com|connect\.facebook\.net|hotjar\.(?:com|io)|segment\.(?:com|io)"
    r"|mixpanel\.com|amplitude\.com|plausible\.io|clarity\.ms|nr-data\.net|scorecardresearch\.com"
    r"|cloudflareinsights\.com|mc\.yandex\.ru|ingest\.sentry\.io|fullstory\.com|heapanalytics\.com)$"
)
_ANALYTICS_PATH = re.compile(
    r"/(?:(?:matomo|piwik)\.php|[gjr]/collect|cdn-cgi/rum|_vercel/insights/.*)$"
)
_ANALYTICS_WRITE = re.compile(r"/(?:analytics|collect|telemetry|beacon|track|pageviews?)(?:/|$)")
_SEARCH_PATH = re.compile(
    r"/_?(?:m?search|suggest|autocomplete|lookup|indexes/[^/]+/quer(?:y|ies))(?:\.\w+|/)?$"
)
_FETCHING = re.compile(r"(?:\w+[./])?(?:get|list|search|query|fetch|load|find|read)", re.IGNORECASE)
_RPC_METHOD = re.compile(r'"(?:method|action)"\s*:\s*"([^"]*)"')
_GRAPHQL_FIELDS = {"query", "variables", "operationName", "extensions", "id"}
_GRAPHQL_TOKEN = re.compile(
    r'"""(?:\\"""|.)*?"""|"(?:\\.|[^"\\])*"|#[^\r\n]*|[{}()]|[$@]?\w+', re.DOTALL
)


def is_analytics(method: str, url: str) -> bool:
    path = path_and_query(url)[0]
    if _ANALYTICS_HOST.search(hostname_of(url)) or _ANALYTICS_PATH.search(path):
        return True
    return method == "POST" and bool(_ANALYTICS_WRITE.search(path))


def write_rule(
    method: str, url: str, body: bytes, *, label: str | None, logged_in: bool
) -> str | None:
    """Why a request counts as a write, or None for a read.

    `label` is the text of the control that the crawler worked, and None while a page is loading.
    """
    if method == "OPTIONS":
        return None
    signs: set[str | None] = {*url_signs(url), link_sign(url, label, {}) if label else None}
    if label is None and not logged_in:
        signs.discard("token")  # scripts put one on what they read too
    if method == "POST" and (is_graphql_read(body) or (label is None and _is_search(url, body))):
        signs -= {"token", "secret"}
    elif method not in ("GET", "HEAD"):
        return f"the method is {method}"
    queries = parse_qs(path_and_query(url)[1]).get("query", [])
    if any("{" in query and "mutation" in _top_level(query) for query in queries):
        return "it is a GraphQL mutation"
    return rule_against(signs, logged_in=logged_in)


def is_any_visitors_write(method: str, *, label: str | None, logged_in: bool) -> bool:
    """Whether a write passes as what the page does for anyone who opens it, with no account."""
    return method in ("POST", "WEBSOCKET") and label is None and not logged_in


def _is_search(url: str, body: bytes) -> bool:
    """Whether a POST names a way of reading, in its path, its form or as a JSON-RPC method."""
    path, query = path_and_query(url)
    form = body[:10_000].decode(errors="replace")
    commands = commands_in(query) + _RPC_METHOD.findall(form)
    commands += commands_in(form) if not form.startswith(("{", "[")) else []
    if commands:
        return all(_FETCHING.match(each) and is_reading_command(each) for each in commands)
    return bool(_SEARCH_PATH.search(path))


def is_graphql_read(body: bytes | str) -> bool:
    """Whether a body holds GraphQL queries and nothing else. What cannot be read is a write."""
    try:
        payload = json.loads(body)
    except ValueError, RecursionError:
        payload = {"query": body if isinstance(body, str) else body.decode(errors="replace")}
        if not payload["query"].lstrip().startswith("query"):
            return False
    operations = payload if isinstance(payload, list) and payload else [payload]
    return all(_only_reads(operation) for operation in operations)


def _only_reads(operation: object) -> bool:
    if not isinstance(operation, dict) or not operation.keys() <= _GRAPHQL_FIELDS:
        return False
    query = operation.get("query")
    words = _top_level(query) if isinstance(query, str) and query.rstrip().endswith("}") else []
    return bool(words) and words[0] in ("query", "fragment", "{") and "mutation" not in words


def _top_level(document: str) -> list[str]:
    """The words and opening braces of a GraphQL document that are outside all brackets."""
    words, depth = [], 0
    for token in _GRAPHQL_TOKEN.findall(document[:200_000]):
        if depth <= 0 and token[0] not in '"#':
            words.append(token)
        depth += (token in ("{", "(")) - (token in ("}", ")"))
    return words if len(document) <= 200_000 else ["mutation"]
