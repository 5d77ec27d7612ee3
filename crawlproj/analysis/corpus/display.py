"""Trees and statistics for people."""

import re
from typing import Any

from lxml import etree

from crawlproj.display.terminal import harmless, print_table
from crawlproj.xquery.measures import MEASURES, Tree


def as_xml(tree: Tree, encoding: str) -> str:
    """Indented XML, with a character reference for what a terminal would obey or cannot show."""
    etree.indent(tree)
    xml = etree.tostring(tree, encoding="unicode")
    xml = re.sub(r"[^\t\n -~]", lambda match: _inert(match[0]), xml)
    # With no declaration, XML is read as UTF-8, which any other encoding shares only ASCII with.
    is_utf8 = encoding.lower().replace("-", "") == "utf8"
    return xml if is_utf8 else xml.encode("ascii", "xmlcharrefreplace").decode()


def _inert(character: str) -> str:
    return character if harmless(character) == character else f"&#{ord(character)};"


def print_stats(stats: dict[str, Any]) -> None:
    overview = {
        "programs": stats["programs"],
        **{f"  {dialect}": number for dialect, number in stats["dialects"].items()},
        "  also plain XPath 2.0": stats["xpath2"],
        "  with the same tree as another": stats["same_tree"]["programs"],
        "distinct trees": stats["same_tree"]["distinct"],
        "invalid": stats["invalid"],
        "  lexical error": stats["errors"]["lexical"],
        "  syntax error": stats["errors"]["syntax"],
        "  over a limit": stats["errors"]["limit"],
    }
    print_table(["corpus", "files"], [list(row) for row in overview.items()])
    for group in (*MEASURES["counts"], "built_in_calls"):
        print()
        print_table(
            [group.replace("_", " "), "files", "count"],
            [[name, uses["files"], uses["count"]] for name, uses in stats[group].items()],
        )
    print()
    print_table(
        ["distribution", "count", "mean", "max"],
        [
            [name, values["count"], values["mean"], values["max"]]
            for name, values in stats["distributions"].items()
        ],
    )
