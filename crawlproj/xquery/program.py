"""Everything that `stats` learns from one program."""

from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b

from lxml import etree

from crawlproj.xquery import measures
from crawlproj.xquery.calls import built_in_calls, function_counts
from crawlproj.xquery.failures import Kind, NotAProgram
from crawlproj.xquery.names import Names
from crawlproj.xquery.parser import parse
from crawlproj.xquery.scopes import unused_variables


@dataclass
class Figures:
    dialect: str
    is_xpath2: bool
    tree_hash: bytes
    counts: dict[str, dict[str, int]]  # by group, then by name
    distributions: dict[str, Counter[int]]


def measure(text: str) -> Figures | Kind:
    """The figures of a program, or the kind of its error."""
    try:
        tree = parse(text)
    except NotAProgram as error:
        return error.kind
    names = Names(tree)
    counts = measures.counts(tree)
    counts["functions"] |= function_counts(tree, names)
    counts["variables"] |= unused_variables(tree, names)
    counts["built_in_calls"] = built_in_calls(tree, names)
    return Figures(
        dialect=tree.get("dialect", ""),
        is_xpath2=measures.holds("xpath2", tree),
        tree_hash=blake2b(etree.tostring(tree), digest_size=16).digest(),
        counts=counts,
        distributions=measures.distributions(tree),
    )
