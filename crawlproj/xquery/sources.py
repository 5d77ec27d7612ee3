"""Reads programs from files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from crawlproj.errors import UsageError
from crawlproj.web.text import decode_plain, is_utf8
from crawlproj.xquery.parser import MAX_CHARACTERS

EXTENSIONS = (".xq", ".xql", ".xqm", ".xqu", ".xqy", ".xquery")
# Enough to show that a file is too long, in any encoding, without reading all of it.
_MAX_BYTES = 4 * (MAX_CHARACTERS + 2)
# A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_DECLARED = re.compile(rb"""\bxquery\s[^;]{0,40}?encoding\s*["'](?!(?i:utf))([\w-]+)""")


def read_program(path: Path) -> str:
    """The text, by its byte order mark, else as UTF-8 if it is that, else as it declares."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    # A program that was converted, as by an export, still declares its old encoding.
    declared = None if is_utf8(content) else _DECLARED.search(content)
    charset = declared[1].decode() if declared else "utf-8"
    return decode_plain(content, f"text/plain; charset={charset}")


def programs_at(path: Path) -> Iterator[str]:
    """One file of any name, or the XQuery files anywhere under a folder."""
    if not path.is_dir():
        yield read_program(path)
        return
    found = False
    for folder, _, names in os.walk(path, onerror=_refuse):
        for name in names:
            file = Path(folder, name)
            # `._` files are the metadata that macOS leaves in archives.
            if file.suffix.lower() in EXTENSIONS and not name.startswith("._") and file.is_file():
                found = True
                yield read_program(file)
    if not found:
        raise UsageError(f"{path} holds no file that ends in {', '.join(EXTENSIONS)}")


def _refuse(error: OSError) -> None:
    raise UsageError(f"cannot read {error.filename}: {error.strerror}")
