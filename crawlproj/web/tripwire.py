"""Recognises, from its answer, an action that no word gave away, and the links that are like it."""

import re

from crawlproj.web.actions import commands_in
from crawlproj.web.urls import origin_of, path_and_query

_IDENTIFIER = re.compile(r"[^/]*\d[^/]*")
_NOTICE = re.compile(
    r"(?:^|&)(?:deleted|removed|updated|saved|trashed|spammed|approved|activated?|success|done"
    r"|msg|message|notice|flash)(?:[=&]|$)"
)


def shape_of(url: str) -> str:
    """What the links of one action have in common, whichever record each names."""
    path, query = path_and_query(url)
    masked = _IDENTIFIER.sub("*", path)
    if not query and masked == path and path.strip("/").count("/") > 1:
        masked = re.sub(r"[^/]+(?=/[^/]+/?$)", "*", path)  # /users/ann/nudge
    names = sorted({pair.partition("=")[0] for pair in query.split("&") if pair})
    parameters = "&".join([*names, *commands_in(query)])
    return f"{origin_of(url)}{masked}{'?' * bool(parameters)}{parameters}"[:500]


def folder_shape_of(url: str) -> str | None:
    """The shape of /nudge/ann and /nudge/bob, whose records have names rather than numbers."""
    path, query = path_and_query(url)
    folder = path.rstrip("/").rpartition("/")[0]
    return f"{origin_of(url)}{folder}/*"[:500] if folder and not query else None


def answers_like_an_action(url: str, source: str | None, status: int, target: str | None) -> bool:
    """A page has content of its own. An action has none, or sends its user back with a notice."""
    if status in (204, 205):
        return True
    if target is None or origin_of(target) != origin_of(url):
        return False
    (path, query), (own_path, own_query) = path_and_query(target), path_and_query(url)
    if (path.rstrip("/"), query) == (own_path.rstrip("/"), own_query):
        return False  # it only tidies the URL
    if _NOTICE.search(query) and not _NOTICE.search(own_query):
        return True
    if source is None or path != path_and_query(source)[0]:
        return False
    # Where one script serves every page, only the query tells which page that is.
    return path != own_path or query in ("", path_and_query(source)[1])
