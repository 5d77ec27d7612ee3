"""The summary's lines about traps."""

from collections.abc import Iterator

from crawlproj.store.connection import Document

_LONGEST_EXAMPLE = 150


def trap_lines(traps: list[Document], skipped: int) -> Iterator[str]:
    """Each shape that had URLs skipped, below the line that has their total and the override."""
    for trap in traps:
        example = trap["example"]
        if len(example) > _LONGEST_EXAMPLE:
            example = example[:_LONGEST_EXAMPLE] + "..."
        yield f"    {trap['_id']}: {trap['skipped']:,} skipped, such as {example}"
    if (rest := skipped - sum(trap["skipped"] for trap in traps)) > 0 and traps:
        yield f"    and {rest:,} of other shapes (query CRAWL skipped)"
