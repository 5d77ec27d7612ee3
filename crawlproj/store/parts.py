"""The optional parts that a run reads from each page, and whether a stored page has them."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from crawlproj.config.options import Options

STYLE_SHEET = "text/css"
_READ_TYPES = ("text/html", "application/xhtml+xml", STYLE_SHEET)


def wanted_parts(options: Options) -> list[str]:
    """The optional parts that this run reads, as `pages.read_with` names them."""
    parts: list[str] = [kind for kind in ("assets", "anchors") if kind in options.check]
    if options.text:
        parts.append("text")
    if options.extract:
        digest = sha256(repr(sorted(options.extract.items())).encode())
        parts.append(f"extract {digest.hexdigest()[:12]}")
    return parts


def lacks_a_part(page: Mapping[str, Any], options: Options) -> bool:
    """Whether a stored page must be read again, even if it has not changed."""
    parts = page.get("read_with")
    if parts is None:  # it was not read, or by a version that stored fewer fields
        return page["content_type"] in _READ_TYPES or page["title"] is not None
    if page["text_hash"] is None:
        is_style_sheet = page["content_type"] == STYLE_SHEET
        return is_style_sheet and "assets" in options.check and "assets" not in parts
    return not set(parts).issuperset(wanted_parts(options))
