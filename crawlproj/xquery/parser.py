"""From a program's text to its syntax tree."""

import re
import sys
from functools import cache
from importlib.resources import files
from typing import Any

import pe
from lxml import etree

from crawlproj.xquery.failures import NOT_XML_CHARACTER, NotAProgram, stuck_at
from crawlproj.xquery.markup import Builder
from crawlproj.xquery.measures import Tree, first_match
from crawlproj.xquery.notation import Reader, token_pattern

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 200  # levels of the tree: about half of what a usual 8 MB stack can parse
MAX_STEPS = 250_000  # nodes built and expressions tried
_FRAMES_PER_LEVEL = 50  # of Python's stack, for the costliest nesting

_DIALECT_NAMES = {
    "update": "XQuery Update Facility",
    "exist": "eXist",
    "marklogic": "MarkLogic",
    "ml": "MarkLogic",
}
_EXTENSIONS = ("update", "exist", "marklogic")
# `@ml` rules would let in other languages, such as `f(); g()`, so a program must ask for them.
_ASKS_FOR_ML = re.compile(r"""xquery\s+version\s*["'][0-9.]+-ml""")
# Tokens worth naming in an error: the parser could go on with dozens of others.
_CLOSERS = (")", "]", "}", ";", ":=", "in", "return", "satisfies", "then", "else")

_builder = Builder()
_xml = etree.XMLParser(huge_tree=True, resolve_entities=False)
_too_deep = etree.XPath(f"boolean({'/*' * (MAX_DEPTH + 1)})")


def parse(text: str, *, strict: bool = False) -> Tree:
    """The `Module` element, with its `dialect`. Raises NotAProgram. Not for concurrent threads."""
    if len(text) > MAX_CHARACTERS:
        raise NotAProgram("limit", f"the program has more than {MAX_CHARACTERS:,} characters")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if bad := NOT_XML_CHARACTER.search(text):
        raise NotAProgram("lexical", f"U+{ord(bad[0]):04X} is not allowed", text, bad.start())
    frames = sys.getrecursionlimit()
    sys.setrecursionlimit(frames + MAX_DEPTH * _FRAMES_PER_LEVEL)
    try:
        tree = etree.fromstring(_markup(text, strict), _xml)
    except RecursionError, etree.XMLSyntaxError:  # libxml2 has a limit on depth too
        tree = None
    finally:
        sys.setrecursionlimit(frames)
    if tree is None or _too_deep(tree):
        raise NotAProgram("limit", f"the program is nested more than {MAX_DEPTH} levels deep")
    tree.set("dialect", first_match("dialect", tree))
    return tree


def _markup(text: str, strict: bool) -> str:
    # The standard goes first, so that no extension changes the tree of a standard program.
    if markup := _match(text, ()):
        return markup
    extensions = (*_EXTENSIONS, "ml") if _ASKS_FOR_ML.search(text) else _EXTENSIONS
    if strict:
        error = _locate_error(text, ())
        if error.kind == "syntax" and _match(text, extensions):
            error.message += " (an extension, which strict mode refuses)"
        raise error
    if markup := _match(text, extensions):
        return markup
    raise _locate_error(text, extensions)


def _match(text: str, dialects: tuple[str, ...], flags: Any = pe.NONE) -> str | None:
    _builder.steps_left = MAX_STEPS
    match = _parser(dialects).match(text, flags=flags)
    return str(match.value()) if match else None


def _locate_error(text: str, dialects: tuple[str, ...]) -> NotAProgram:
    """Parse again with the memo, which is slower but remembers the furthest failure."""
    try:
        _match(text, dialects, pe.MEMOIZE | pe.STRICT)
    except pe.ParseError as error:
        lines_before = text.split("\n")[: error.lineno]
        offset = sum(len(line) + 1 for line in lines_before) + error.offset
        expected = [token for token in _CLOSERS if f"`{token_pattern(token)}`" in error.message]
        return stuck_at(text, offset, expected)
    raise AssertionError("the memo changed the result")


@cache
def _parser(dialects: tuple[str, ...]) -> Any:
    names = {mark: _DIALECT_NAMES[mark] for mark in dialects}
    source = files("crawlproj.xquery").joinpath("xquery.peg").read_text("utf-8")
    return Reader(names, _builder.node, _builder.actions).parser(source)
