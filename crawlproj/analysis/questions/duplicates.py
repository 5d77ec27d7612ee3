"""Groups of pages with the same content, or with nearly the same text."""

from base64 import b64decode
from collections.abc import Iterator

import numpy as np

from crawlproj.analysis.measures import Array
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.similarity import near_groups
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import COMPARABLE
from crawlproj.web.minhash import SLOTS

_PAGES_PER_GROUP = 100
_PAGE = np.dtype(
    [("id", "V16"), ("content", "S32"), ("has_minhash", bool), ("minhash", f"V{SLOTS}")]
)


async def duplicates(subject: Subject, *, limit: int) -> Answer:
    batches = subject.findings.scan(COMPARABLE, ("content_hash", "rendered_hash", "minhash"))
    arrays = [np.array([*map(_record, batch)], _PAGE) async for batch in batches]
    pages = np.concatenate([np.empty(0, _PAGE), *arrays])
    arrays.clear()
    hashed = np.flatnonzero(pages["has_minhash"])
    slots = pages["minhash"][hashed].view(np.uint8).reshape(-1, SLOTS)
    groups = [("exact", members) for members in _shared(pages["content"])]
    for members in _shared(near_groups(slots)):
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


def _record(page: Document) -> tuple[bytes, bytes, bool, bytes]:
    content = bytes.fromhex(page["content_hash"] + (page.get("rendered_hash") or ""))
    slots = b64decode(page.get("minhash") or "")
    return page["_id"], content, bool(slots), slots


def _shared(values: Array) -> Iterator[Array]:
    """The positions of each value that occurs more than once."""
    order = np.argsort(values, kind="stable")
    _, starts, counts = np.unique(values[order], return_index=True, return_counts=True)
    for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True):
        yield order[start : start + count]
