"""Answers a user's own XPath 2.0 over the syntax trees of a corpus."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import elementpath

from crawlproj.analysis.corpus.parallel import MAX_SECONDS, Texts, for_each
from crawlproj.errors import CrawlError, UsageError
from crawlproj.xquery.failures import Kind, NotAProgram
from crawlproj.xquery.parser import parse

# All that XPath 2.0 has for reading something other than the tree.
_READERS = ("doc", "doc-available", "collection")


async def count(xpath: str, texts: Texts, processes: int | None = None) -> dict[str, Any]:
    totals: dict[str, Any] = {"count": 0, "files": 0, "programs": 0, "invalid": 0}

    def add(answer: Fraction | Kind | UsageError | None) -> None:
        _require_result(answer)
        if isinstance(answer, Fraction):
            totals["programs"] += 1
            totals["files"] += answer != 0
            totals["count"] += answer
        else:
            totals["invalid"] += 1

    # Compiling evaluates an XPath's constant parts, so even this check needs the limits.
    await for_each([xpath], _check, _require_result, processes=1)
    await for_each(texts, partial(_answer, xpath), add, processes)
    total = totals["count"]
    return totals | {"count": int(total) if total.denominator == 1 else float(total)}


def _require_result(result: object) -> None:
    if result is None:
        raise CrawlError(
            f"the XPath needs over {MAX_SECONDS} seconds, or too much memory, for one program"
        )


class _TreeOnlyParser(elementpath.XPath2Parser):
    def advance(self, *symbols: str, message: str | None = None) -> Any:
        token = super().advance(*symbols, message=message)
        if self.next_token.symbol in _READERS:
            raise ValueError(f"{self.next_token.symbol}() is not available: it sees only the tree")
        return token


@lru_cache(maxsize=1)
def _compiled(xpath: str) -> elementpath.XPathToken:
    return _TreeOnlyParser().parse(xpath)


# These two run in the sandbox, which raises in its parent an exception that they return.
# On a bad XPath the library also raises Python's own errors, of many kinds.


def _check(xpath: str) -> bool | UsageError:
    try:
        _compiled(xpath)
    except Exception as error:
        return UsageError(f"bad XPath: {str(error) or type(error).__name__}")
    return True


def _answer(xpath: str, text: str) -> Fraction | Kind | UsageError:
    """Numbers count as their value, true as one and false as none, and any other item as one."""
    try:
        tree = parse(text)
    except NotAProgram as error:
        return error.kind
    try:
        items = _compiled(xpath).select(elementpath.XPathContext(tree.getroottree()))
        return Fraction(sum(map(_worth, items)))
    except Exception as error:
        return UsageError(f"the XPath failed: {str(error) or type(error).__name__}")


def _worth(item: object) -> Fraction | int:
    if isinstance(item, float | Decimal):
        return Fraction(item) if math.isfinite(item) else 0
    return item if isinstance(item, int) else 1
