"""A harvest's documents as files in a folder, with a manifest."""

import json
import re
from urllib.parse import unquote

from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.config.profile import profile_of
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.documents import read_documents
from crawlproj.web.urls import path_and_query

_LONGEST_STEM = 40
_LISTED = ("kind", "valid", "error", "dialect", "urls", "references", "cut")


async def write(subject: Subject, output: Output, table: str | None) -> int:
    profile = profile_of(subject.meta)
    if profile is None:
        raise UsageError(f"the files format needs a harvest, which {subject.store.name} is not")
    extension = profile.extensions[0] if profile.extensions else "txt"
    manifest, count = output.open(output.folder() / "manifest.jsonl"), 0
    async for document in read_documents(subject.store):
        name = f"{'valid' if document['valid'] else 'invalid'}/{_stem(document)}.{extension}"
        output.add_to_folder(name, document["text"].encode())
        record = {"file": name, "id": document["_id"].hex()}
        record.update((field, document[field]) for field in _LISTED)
        manifest.write(f"{json.dumps(record)}\n".encode())
        count += 1
    return count


def _stem(document: Document) -> str:
    """Short, lower-case ASCII. The id makes it unique, and never a name that Windows reserves."""
    path = path_and_query(document["urls"][0])[0] if document["urls"] else ""
    name = unquote(path.rstrip("/").rpartition("/")[2]).rsplit(".", 1)[0]
    words = re.sub(r"[^a-z0-9]+", "-", name.lower())[:_LONGEST_STEM].strip("-")
    return f"{words or document['kind']}-{document['_id'].hex()}"
