"""The source of the rules on writes, for exported tests, which must run without this package."""

import inspect
import re

from crawlproj.web import actions, phrases, writes
from crawlproj.web.action_words import ACTION_WORDS

_OWN_IMPORT = re.compile(r"^from crawlproj\.\S+ import (?:\([^)]*\)|.*)\n", re.MULTILINE)


def without_own_imports(source: str) -> str:
    return _OWN_IMPORT.sub("", source)


def write_rules_source() -> str:
    """It needs `hostname_of` and `path_and_query` beside it."""
    modules = map(inspect.getsource, (phrases, actions, writes))
    return without_own_imports("\n\n".join([f"ACTION_WORDS = {ACTION_WORDS!r}", *modules]))
