"""The validators that a profile may name. It can only choose among these, never load code."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Verdict(NamedTuple):
    valid: bool = True
    error: dict[str, Any] | None = None  # `message`, `line` and `column`
    dialect: str | None = None
    trivial: bool = False  # it parses, but does nothing
    ambiguous: bool = False  # it parses, but so would a text like it in another language
    references: list[str] | None = None  # the URIs that it loads, as written


def _xquery(text: str) -> Verdict:
    from crawlproj.xquery.validate import validate

    return Verdict(**validate(text))


VALIDATORS: dict[str, Callable[[str], Verdict]] = {"xquery": _xquery}
