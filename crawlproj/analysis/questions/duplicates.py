"""Groups of pages with the same content, or with nearly the same text."""

from base64 import b64decode
from collections.abc import Iterator

import numpy as np

from crawlproj.analysis.arrays import Array
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.similarity import near_groups
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import COMPARABLE
from crawlproj.web.minhash import SLOTS

_PAGES_PER_GROUP = 100
_PAGE = np.dtype(
    [
        ("id", "V16"),
        ("body", "S16"),
        ("shown", "S16"),
        ("has_minhash", bool),
        ("minhash", f"V{SLOTS}"),
    ]
)


async def duplicates(subject: Subject, *, limit: int) -> Answer:
    batches = subject.findings.scan(COMPARABLE, ("content_hash", "rendered_hash", "minhash"))
    arrays = [np.array([*map(_record, batch)], _PAGE) async for batch in batches]
    pages = np.concatenate([np.empty(0, _PAGE), *arrays])
    arrays.clear()
    hashed = np.flatnonzero(pages["has_minhash"])
    slots = pages["minhash"][hashed].view(np.uint8).reshape(-1, SLOTS)
    contents = _contents(pages["body"], pages["shown"])
    groups = [("exact", members) for members in _shared(contents)]
    for members in _shared(near_groups(slots)):
        if len(set(contents[hashed[members]])) > 1:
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


def _record(page: Document) -> tuple[bytes, bytes, bytes, bool, bytes]:
    body, shown = (
        bytes.fromhex(page.get(name) or "") for name in ("content_hash", "rendered_hash")
    )
    slots = b64decode(page.get("minhash") or "")
    return page["_id"], body, shown, bool(slots), slots


def _contents(bodies: Array, shown: Array) -> Array:
    """A number for each distinct content.

    Equal bodies differ only if the browser was seen to make different things of them. So a page
    that was rendered as a sample still equals its copies that were not.
    """
    body = np.unique(bodies, return_inverse=True)[1]
    both = body * len(bodies) + np.unique(shown, return_inverse=True)[1]
    renderings = np.bincount(np.unique(both[shown != b""]) // len(bodies), minlength=len(bodies))
    return np.where(renderings[body] > 1, both, body * len(bodies))


def _shared(values: Array) -> Iterator[Array]:
    """The positions of each value that occurs more than once."""
    order = np.argsort(values, kind="stable")
    _, starts, counts = np.unique(values[order], return_index=True, return_counts=True)
    for start, count in zip(starts[counts > 1], counts[counts > 1], strict=True):
        yield order[start : start + count]
