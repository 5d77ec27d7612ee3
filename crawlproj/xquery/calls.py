"""Which functions a program calls: the built-in ones, and the graph of its own."""

from collections import Counter

import networkx

from crawlproj.xquery.measures import Tree, evaluate
from crawlproj.xquery.names import BUILT_IN_PREFIXES, Name, Names, is_exported

_OUTSIDE = "outside any function"


def built_in_calls(tree: Tree, names: Names) -> Counter[str]:
    """By usual prefix and name, however the program wrote them."""
    declared = {_signature(node, names) for node in tree.iter("FunctionDecl")}
    calls = (node for node in tree.iter("FunctionCall", "ArrowCall") if node.get("name"))
    return Counter(
        f"{BUILT_IN_PREFIXES[uri]}:{local}"
        for (uri, local), arity in (_signature(node, names) for node in calls)
        if uri in BUILT_IN_PREFIXES and ((uri, local), arity) not in declared
    )


def function_counts(tree: Tree, names: Names) -> dict[str, int]:
    declared = {_signature(node, names): node for node in tree.iter("FunctionDecl")}
    graph = networkx.DiGraph()
    graph.add_nodes_from([_OUTSIDE, *declared])
    for part in evaluate("*/Prolog/* | */QueryBody", tree):
        caller = _signature(part, names) if part.tag == "FunctionDecl" else _OUTSIDE
        for use in part.iter("FunctionCall", "ArrowCall", "NamedFunctionRef"):
            if (callee := _signature(use, names)) in declared:
                graph.add_edge(caller, callee)
    graph.add_edges_from((_OUTSIDE, key) for key, node in declared.items() if is_exported(node))
    cycles = [group for group in networkx.strongly_connected_components(graph) if len(group) > 1]
    with_body = [key for key, node in declared.items() if not node.get("external")]
    return {
        "recursive": len(set(networkx.nodes_with_selfloops(graph)).union(*cycles)),
        "leaf": sum(not graph[key] for key in with_body),
        "unused": len(declared) - len(networkx.descendants(graph, _OUTSIDE)),
    }


def _signature(node: Tree, names: Names) -> tuple[Name, int | str]:
    """The name and arity that the node declares or uses."""
    arity: int | str
    if node.tag == "FunctionDecl":
        arity = len(node.findall("Param"))
    elif node.tag == "NamedFunctionRef":
        digits = node.get("arity", "")
        arity = int(digits) if len(digits) < 10 else digits
    else:
        arity = len(node) + (node.tag == "ArrowCall")
    return names.function(node), arity
