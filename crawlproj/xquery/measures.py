"""Applies the XPaths of measures.toml to a syntax tree."""

import tomllib
from collections import Counter
from functools import cache
from importlib.resources import files
from typing import Any

from lxml import etree

type Tree = etree._Element

MEASURES = tomllib.loads(files("crawlproj.xquery").joinpath("measures.toml").read_text("utf-8"))


@cache
def _compiled(xpath: str) -> etree.XPath:
    return etree.XPath(xpath, regexp=False, smart_strings=False)


def evaluate(xpath: str, node: Tree) -> Any:
    return _compiled(xpath)(node)


def holds(test: str, tree: Tree) -> bool:
    return bool(evaluate(f"boolean({MEASURES['tests'][test]})", tree))


def first_match(section: str, tree: Tree) -> str:
    """The first name in the section whose XPath finds something."""
    return next(str(name) for name, xpath in MEASURES[section].items() if evaluate(xpath, tree))


def counts(tree: Tree) -> dict[str, dict[str, int]]:
    """The number of nodes, by group and name."""
    return {
        group: {name: int(evaluate(f"count({xpath})", tree)) for name, xpath in xpaths.items()}
        for group, xpaths in MEASURES["counts"].items()
    }


def distributions(tree: Tree) -> dict[str, Counter[int]]:
    """How many nodes have each value, by name."""
    return {
        name: Counter(int(evaluate(how["value"], node)) for node in evaluate(how["each"], tree))
        for name, how in MEASURES["distributions"].items()
    }
