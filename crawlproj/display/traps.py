"""The summary's lines about traps."""

from collections.abc import Iterator

from crawlproj.store.connection import Document

_MOST_RULES = 20
_LONGEST_EXAMPLE = 150


def trap_lines(traps: list[Document], skipped: int) -> Iterator[str]:
    """Each shape that had URLs skipped, below the line that has their total and the override."""
    shown = [trap for trap in traps if trap["_id"]][:_MOST_RULES]
    for trap in shown:
        example = trap["example"]
        if len(example) > _LONGEST_EXAMPLE:
            example = example[:_LONGEST_EXAMPLE] + "..."
        yield f"    {trap['_id']}: {trap['pages']:,} skipped, such as {example}"
    if (rest := skipped - sum(trap["pages"] for trap in shown)) > 0 and shown:
        yield f"    and {rest:,} of other shapes (query CRAWL skipped)"
