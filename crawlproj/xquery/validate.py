"""The `harvest` spider's validator: is this text an XQuery program, and what does it refer to?"""

from typing import Any

from crawlproj.xquery.failures import NotAProgram
from crawlproj.xquery.measures import Tree, evaluate, holds
from crawlproj.xquery.names import FUNCTIONS, Names
from crawlproj.xquery.parser import parse


def validate(text: str) -> dict[str, Any]:
    try:
        tree = parse(text)
    except NotAProgram as error:
        return {
            "valid": False,
            "error": error.as_data(),
            "dialect": None,
            "trivial": False,
            "ambiguous": False,
            "references": [],
        }
    ambiguous = not holds("particular", tree)
    return {
        "valid": True,
        "error": None,
        "dialect": tree.get("dialect"),
        "trivial": ambiguous and not holds("computes", tree),
        "ambiguous": ambiguous,
        "references": _references(tree),
    }


def _references(tree: Tree) -> list[str]:
    """The literal URIs of module imports and `doc()` calls, each once, in order."""
    names = Names(tree)
    uris = evaluate("//ModuleImport/Location/@uri", tree)
    for call in evaluate("//FunctionCall[count(*) = 1][Literal/@type = 'string']", tree):
        if names.function(call) == (FUNCTIONS, "doc"):
            uris.append(call[0].text)
    return list(dict.fromkeys(filter(None, uris)))
