"""Finds the variables that nothing refers to, by the language's rules of scope."""

from collections import defaultdict

from lxml import etree

from crawlproj.xquery.measures import Tree
from crawlproj.xquery.names import Name, Names, is_exported

# A variable is visible until the end of the nearest of these.
_SCOPES = frozenset(
    {"FLWORExpr", "QuantifiedExpr", "CaseClause", "DefaultClause", "CatchClause"}
    | {"FunctionDecl", "InlineFunctionExpr", "CopyModifyExpr"}
)
# Their variables are not visible inside them: in `let $x := $x`, the second is an outer one.
_BINDINGS = frozenset(
    {"ForBinding", "LetBinding", "QuantifiedBinding", "GroupingSpec", "CopyBinding", "WindowClause"}
)
# Their variables are visible at once.
_HOLDERS = frozenset(
    {"Param", "CountClause", "WindowStart", "WindowEnd", "CaseClause", "DefaultClause"}
    | {"CatchClause"}
)


def unused_variables(tree: Tree, names: Names) -> dict[str, int]:
    visible: defaultdict[Name, list[Tree]] = defaultdict(list)
    scopes: list[list[Name]] = []
    unused: set[Tree] = set()
    used_globals: set[Name] = set()

    def bind(holder: Tree) -> None:
        for variable in holder.iterchildren("Variable"):
            name = names.variable(variable)
            visible[name].append(variable)
            scopes[-1].append(name)
            unused.add(variable)

    tags = [*_SCOPES, *_BINDINGS, *_HOLDERS, "VarRef"]
    for event, node in etree.iterwalk(tree, ("start", "end"), tag=tags):
        tag = node.tag
        if event == "end":
            if tag in _BINDINGS:
                bind(node)
            elif tag in _SCOPES:
                for name in scopes.pop():
                    variable = visible[name].pop()
                    if node.get("external"):  # the body that would use it is elsewhere
                        unused.discard(variable)
        elif tag == "VarRef":
            if bound := visible[name := names.variable(node)]:
                unused.discard(bound[-1])
            else:
                used_globals.add(name)
        else:
            if tag in _SCOPES:
                scopes.append([])
            if tag in _HOLDERS:
                bind(node)
    return {
        "unused": sum(
            names.variable(node) not in used_globals and not is_exported(node)
            for node in tree.iter("VarDecl")
        ),
        "unused_local": len(unused),
    }
