"""Joins what the browser shows of a page with what its own markup held."""

from collections.abc import Iterable, Mapping
from typing import Any

from crawlproj.web.anchors import anchor_fields, with_rendered
from crawlproj.web.assets import MAX_EXAMPLES
from crawlproj.web.links import Link

# A header may have given these, so markup without them takes nothing away.
_KEPT_IF_ABSENT = ("canonical", "hreflang", "meta_robots")


def merged_fields(plain: Mapping[str, Any], rendered: Mapping[str, Any]) -> dict[str, Any]:
    """Lines count only in the source, so whatever scripts added has none."""
    fields = {**rendered, "has_scripts": plain["has_scripts"]}
    fields["rendered_hash"] = fields.pop("text_hash")
    fields.update({name: rendered[name] or plain[name] for name in _KEPT_IF_ABSENT})
    invalid = {link["url"]: {**link, "line": None} for link in rendered["invalid_links"] or ()}
    invalid.update((link["url"], link) for link in plain["invalid_links"] or ())
    fields["invalid_links"] = list(invalid.values()) or None
    mixed = dict.fromkeys([*(plain["mixed_content"] or ()), *(rendered.get("mixed_content") or ())])
    fields["mixed_content"] = list(mixed)[:MAX_EXAMPLES] or None
    if "assets" in rendered:
        lines = dict.fromkeys(rendered["assets"])
        lines.update(zip(plain["assets"] or (), plain["asset_lines"] or (), strict=True))
        fields.update(assets=list(lines), asset_lines=list(lines.values()))
    if "anchors" in rendered:
        anchors = list(dict.fromkeys([*(plain["anchors"] or ()), *(rendered["anchors"] or ())]))
        fragments = with_rendered(plain["fragments"] or [], rendered["fragments"])
        fields |= anchor_fields(anchors, fragments)
        if plain["anchors"] is None or rendered["anchors"] is None:
            fields["anchors"] = None
    return fields


def with_source_lines(rendered: Iterable[Link], plain: Iterable[Link]) -> list[Link]:
    lines = {link["url"]: link["line"] for link in plain if "line" in link}
    links = list(rendered)
    for link in links:
        link.pop("line", None)
        if link["url"] in lines:
            link["line"] = lines[link["url"]]
    return links
