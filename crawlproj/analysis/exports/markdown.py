"""The pages' main content as Markdown files, in a folder that mirrors the site."""

import json
import re
import unicodedata
from urllib.parse import unquote

from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.findings import WITH_TEXT
from crawlproj.web.urls import host_of

_LONGEST_NAME = 100  # in bytes, as file systems count
_LONGEST_PATH = 600
_PAGE_EXTENSION = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp)$", re.IGNORECASE)
_RESERVED_BY_WINDOWS = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_FRONT_MATTER = ("title", "url", "description", "lang")


async def write(subject: Subject, output: Output, table: str | None) -> int:
    # Of the pages that would share a name, the one with the shortest URL keeps it.
    owners: dict[int, tuple[int, bytes]] = {}
    async for pages in subject.findings.scan(WITH_TEXT, ["url"]):
        for page in pages:
            name, claim = _as_compared(file_stem(page["url"])), (len(page["url"]), page["_id"])
            owners[name] = min(owners.get(name, claim), claim)
    if not owners:
        raise UsageError(f"crawl {subject.store.name} has no text: crawl with -a text=true")
    output.opened.append(output.folder())
    count = 0
    async for pages in subject.findings.scan(WITH_TEXT, ("markdown", *_FRONT_MATTER)):
        for page in pages:
            stem = file_stem(page["url"])
            if owners.get(_as_compared(stem)) != (len(page["url"]), page["_id"]):
                stem += f"~{page['_id'].hex()[:16]}"
            output.add_to_folder(f"{stem}.md", _document(page).encode())
        count += len(pages)
    return count


def file_stem(url: str) -> str:
    """A relative path that is safe on any system. It never has a `~`."""
    address, _, route = url[url.index("/", 8) + 1 :].partition("#")
    path, _, query = address.partition("?")
    *folders, last = path.split("/")
    name = "-".join(filter(None, (_PAGE_EXTENSION.sub("", last) or "index", query, route)))
    # A folder must not have the name of a file.
    parts = [re.sub(r"(?i)\.(md)$", r"_\1", _safe(each)) for each in (host_of(url), *folders)]
    while len("/".join(parts).encode()) > _LONGEST_PATH:
        parts.pop()
    return "/".join([*parts, _safe(name)])


def _safe(segment: str) -> str:
    name = "".join(
        letter if letter in "-.=" or unicodedata.category(letter)[0] in "LMN" else "_"
        for letter in unicodedata.normalize("NFC", unquote(segment))
    )
    name = re.sub(r"^[-.]|\.$", "_", name.encode()[:_LONGEST_NAME].decode(errors="ignore"))
    return f"_{name}" if not name or _RESERVED_BY_WINDOWS.match(name) else name


def _as_compared(stem: str) -> int:
    """macOS and Windows take names that differ only in case for one."""
    return hash(stem.casefold())


def _document(page: Document) -> str:
    facts = (f"{name}: {_yaml(page[name])}\n" for name in _FRONT_MATTER if page.get(name))
    return f"---\n{''.join(facts)}---\n\n{page['markdown'].rstrip()}\n"


def _yaml(text: str) -> str:
    """A JSON string is one in YAML too, once what YAML cannot hold raw is escaped."""
    return "".join(
        letter if letter.isprintable() else f"\\U{ord(letter):08x}"
        for letter in json.dumps(text, ensure_ascii=False)
    )
