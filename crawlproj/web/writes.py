"""Tells the requests of a page that may change data from those that only read it."""

import json
import re
from urllib.parse import parse_qs

from crawlproj.web.actions import is_action_url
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
_GRAPHQL_FIELDS = {"query", "variables", "operationName", "extensions", "id"}
_GRAPHQL_TOKEN = re.compile(
    r'"""(?:\\"""|.)*?"""|"(?:\\.|[^"\\])*"|#[^\r\n]*|[{}()]|[$@]?\w+', re.DOTALL
)


def is_analytics(method: str, url: str) -> bool:
    path = path_and_query(url)[0]
    if _ANALYTICS_HOST.search(hostname_of(url)) or _ANALYTICS_PATH.search(path):
        return True
    return method == "POST" and bool(_ANALYTICS_WRITE.search(path))


def is_write(method: str, url: str, body: bytes) -> bool:
    if method == "OPTIONS":
        return False
    if is_action_url(url):
        return True
    if method in ("GET", "HEAD"):
        queries = parse_qs(path_and_query(url)[1]).get("query", [])
        return any("{" in query and "mutation" in _top_level(query) for query in queries)
    return method != "POST" or not is_graphql_read(body)


def is_graphql_read(body: bytes | str) -> bool:
    """Whether a body holds GraphQL queries and nothing else. What cannot be read is a write."""
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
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
