"""Tells a hash route's document from the place within it."""

from collections.abc import Collection

from crawlproj.web.urls import key_of


def without_anchor(url: str, anchor_parameters: Collection[str]) -> str:
    """`#/guide#setup` is `#/guide`, and so is `#/guide?id=setup` where `id` names headings."""
    document, _, route = url.partition("#")
    path, _, query = route.partition("#")[0].partition("?")
    kept = [
        pair
        for pair in query.split("&")
        # A number is more likely to pick a record, as in `#/product?id=5`.
        if pair.partition("=")[0] not in anchor_parameters or pair.partition("=")[2].isdecimal()
    ]
    return key_of(f"{document}#{path}{'?' if any(kept) else ''}{'&'.join(kept)}", routes=True)
