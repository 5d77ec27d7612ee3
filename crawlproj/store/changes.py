"""How a page differs from what an earlier pass stored of it, as far as a visitor could tell."""

from collections.abc import Mapping
from typing import Any

from crawlproj.web.actions import url_signs
from crawlproj.web.links import Links

PageFields = Mapping[str, Any]


def differences(old: PageFields, new: PageFields) -> list[str]:
    """Which of status, redirect, title, text and links differ between two readings."""
    if old["last_status"] is None:  # it was never read before
        return []
    found = ["status"] if old["last_status"] != new["status"] else []
    if old["redirect_to"] != new["redirect_to"]:
        found.append("redirect")
    if found or new["status"] >= 300 or old["check_only"] or new["check_only"]:
        return found
    rendered_alike = old["rendered"] == new["rendered"]
    if old["content_hash"] == new["content_hash"] and not (rendered_alike and new["rendered"]):
        return []
    if rendered_alike and old["title"] != new["title"]:
        found.append("title")
    if _text_differs(old, new):
        found.append("text")
    if rendered_alike and _links_differ(old, new):
        found.append("links")
    return found


def _text_differs(old: PageFields, new: PageFields) -> bool:
    if new["text_hash"] is None:  # not HTML
        return (
            None not in (hashes := {old["content_hash"], new["content_hash"]}) and len(hashes) > 1
        )
    if old.get("text_hash") is None:  # format 1 hashed whole bodies, request ids and all
        return False
    if old["rendered"] and new["rendered"]:
        return bool(_shown(old) != _shown(new))
    return bool(old["text_hash"] != new["text_hash"])


def _shown(page: PageFields) -> str:
    return str(page["rendered_hash"] or page["text_hash"])


def _links_differ(old: PageFields, new: PageFields) -> bool:
    before, now = {link["url"] for link in old["links"]}, set(Links.of(new["links"]).urls)
    # Format 1 read fewer kinds of links. A link with a token is new at every load.
    differing = before - now if old.get("text_hash") is None else before ^ now
    return any(url_signs(url).isdisjoint(("token", "secret")) for url in differing)


def is_a_loss(old: PageFields, new: PageFields) -> bool:
    """Whether a page that was in order has lost what it held, as to a maintenance page."""
    if old["last_status"] is None or old["last_status"] >= 300 or old["check_only"]:
        return False
    if new["last_status"] >= 300:
        return True
    if new["content_hash"] == old["content_hash"]:
        return False
    if len(old["links"]) > 2 * len(new["links"]):
        return True
    return not new["links"] and old["title"] != new["title"]
