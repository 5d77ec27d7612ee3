"""Resolves the prefixes of function and variable names, as the prolog declares them."""

from crawlproj.xquery.measures import Tree, evaluate

FUNCTIONS = "http://www.w3.org/2005/xpath-functions"
BUILT_IN_PREFIXES = {
    FUNCTIONS: "fn",
    f"{FUNCTIONS}/array": "array",
    f"{FUNCTIONS}/map": "map",
    f"{FUNCTIONS}/math": "math",
    "http://www.w3.org/2001/XMLSchema": "xs",
}
_PREDECLARED = {
    **{prefix: uri for uri, prefix in BUILT_IN_PREFIXES.items()},
    "local": "http://www.w3.org/2005/xquery-local-functions",
}

Name = tuple[str, str]  # namespace and local part


class Names:
    def __init__(self, tree: Tree) -> None:
        declared = evaluate("*/ModuleDecl | */Prolog/*[@prefix]", tree)
        self._uris = _PREDECLARED | {node.get("prefix"): node.get("uri") for node in declared}
        defaults = evaluate("*/Prolog/DefaultNamespaceDecl[@kind = 'function']/@uri", tree)
        self._default_for_functions = defaults[0] if defaults else FUNCTIONS

    def function(self, node: Tree) -> Name:
        return self._resolve(node.get("name", ""), self._default_for_functions)

    def variable(self, node: Tree) -> Name:
        return self._resolve(node.get("name", ""), "")

    def _resolve(self, written: str, default: str) -> Name:
        if written.startswith("Q{"):
            uri, _, local = written[2:].partition("}")
            return uri, local
        prefix, _, local = written.rpartition(":")
        # An undeclared prefix, such as a vendor's, stands for itself.
        return self._uris.get(prefix, prefix) if prefix else default, local


def is_exported(declaration: Tree) -> bool:
    """Whether other modules can use this function or variable."""
    return bool(evaluate("../parent::LibraryModule and not(*[@name = 'private'])", declaration))
