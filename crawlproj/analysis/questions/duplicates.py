"""Groups of pages with the same body, or with nearly the same visible text."""

from collections.abc import Iterator

import numpy as np

from crawlproj.analysis.measures import Array
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.similarity import near_groups
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import COMPARABLE

_PAGES_PER_GROUP = 100
_PAGE = np.dtype([("id", "V16"), ("content", "S32"), ("has_simhash", bool), ("simhash", np.int64)])


async def duplicates(subject: Subject, *, limit: int) -> Answer:
    batches = subject.findings.scan(COMPARABLE, ("content_hash", "simhash"))
    arrays = [np.array([*map(_record, batch)], _PAGE) async for batch in batches]
    pages = np.concatenate([np.empty(0, _PAGE), *arrays])
    hashed = np.flatnonzero(pages["has_simhash"])
    groups = [("exact", members) for members in _shared(pages["content"])]
    for members in _shared(near_groups(pages["simhash"][hashed])):
        if len(set(pages["content"][hashed[members]])) > 1:
            groups.append(("near", hashed[members]))
    groups.sort(key=lambda group: (group[0], -len(group[1])))
    each = _PAGES_PER_GROUP if limit else None
    shown = groups[: limit or None]
    ids = [pages["id"][members[:each]].tolist() for _, members in shown]
    fields = ("url", "title", "canonical")
    details = await subject.findings.pages((id for group in ids for id in group), fields)
    rows: list[Document] = []
    for (kind, members), group in zip(shown, ids, strict=True):
        listed = [{name: details[id][name] for name in fields} for id in group]
        listed.sort(key=lambda page: page["url"])
        rows.append({"group": len(rows) + 1, "kind": kind, "count": len(members), "pages": listed})
    return Answer(
        ("group", "kind", "count"),
        rows,
        len(groups),
        nested="pages",
        nested_columns={name: name for name in fields},
        nested_left_out=sum(row["count"] - len(row["pages"]) for row in rows),
    )


def _record(page: Document) -> tuple[bytes, str, bool, int]:
    simhash = page.get("simhash")
    return page["_id"], page["content_hash"], simhash is not None, simhash or 0


def _shared(values: Array) -> Iterator[Array]:
    """The positions of each value that occurs more than once."""
    order = np.argsort(values, kind="stable")
    _, starts, counts = np.unique(values[order], return_index=True, return_counts=True)
    for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True):
        yield order[start : start + count]
