"""Whether a page is a site's answer to a URL that does not exist, given under a healthy status."""

import re
from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from crawlproj.web.responses import leads_to_a_login
from crawlproj.web.urls import path_and_query

PROBE_NAME = "crawlproj-no-such-page-"
COMPARED_FIELDS = (
    *("url", "depth", "redirect_to", "title", "h1", "words"),
    *("text_hash", "rendered_hash", "minhash", "has_scripts"),
)

Fields = Mapping[str, Any]

_INDEX = re.compile(r"/?(?:(?<=/)(?:index|default|home)(?:\.\w+)?)?/?$", re.IGNORECASE)
_ECHO = re.compile(rf"\S*{PROBE_NAME.replace('-', '.')}\S*", re.IGNORECASE)
_ALIKE = 0.75


def tells_nothing(answer: Fields, seed: Fields) -> bool:
    """A login wall answers every URL alike, and so does an application that routes by script."""
    if answer["redirect_to"]:
        return leads_to_a_login(answer["redirect_to"])
    return bool(answer["has_scripts"]) and answer["text_hash"] == seed["text_hash"]


def is_soft_404(page: Fields, answer: Fields, seed: Fields) -> bool:
    """`answer` is what the probe got. A seed, and its other names, are taken to exist."""
    if page["depth"] == 0 or _same_place(page["url"], seed["url"]):
        return False
    if target := answer["redirect_to"]:
        return page["redirect_to"] == target and not _same_place(page["url"], target)
    if page["text_hash"] is None:
        return False
    if page["text_hash"] == answer["text_hash"] and not page["rendered_hash"]:
        return True
    # The answer may repeat the URL, or hold something that each load or a script changes.
    return _has_same_headings(page, answer) and _has_like_text(page, answer, seed)


def _same_place(url: str, other: str) -> bool:
    paths = {_INDEX.sub("", path_and_query(each)[0], count=1) for each in (url, other)}
    return len(paths) == 1


def _has_same_headings(page: Fields, answer: Fields) -> bool:
    return all(
        re.fullmatch(
            ".*".join(map(re.escape, _ECHO.split(answer[name] or "", 2))), page[name] or ""
        )
        for name in ("title", "h1")
    )


def _has_like_text(page: Fields, answer: Fields, seed: Fields) -> bool:
    own_headings = any(answer[name] != seed[name] for name in ("title", "h1"))
    if not own_headings or abs(page["words"] - answer["words"]) > 2 + answer["words"] // 20:
        return False
    if not (page["minhash"] and answer["minhash"]):  # too short to have one
        return any(answer[name] and page[name] == answer[name] for name in ("title", "h1"))
    slots = list(zip(b64decode(page["minhash"]), b64decode(answer["minhash"]), strict=True))
    return sum(ours == theirs for ours, theirs in slots) >= _ALIKE * len(slots)
