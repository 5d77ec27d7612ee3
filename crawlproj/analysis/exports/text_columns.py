"""Builds lines of text from whole Arrow columns, several times as fast as cell by cell."""

from collections.abc import Callable

import pyarrow
from pyarrow import compute

type Column = pyarrow.Array


def escaped(column: Column, escape: Callable[[str], str], risky: str) -> Column:
    """As text. Only values that match the RE2 pattern `risky` need to go through `escape`."""
    texts = column.combine_chunks() if isinstance(column, pyarrow.ChunkedArray) else column
    if isinstance(texts, pyarrow.DictionaryArray):
        return escaped(texts.dictionary, escape, risky).take(texts.indices)
    if texts.type != pyarrow.string():
        return texts.cast(pyarrow.string())
    is_risky = compute.match_substring_regex(texts, risky).fill_null(False)
    if not is_risky.true_count:
        return texts
    distinct = texts.filter(is_risky).dictionary_encode()
    safe = pyarrow.array(map(escape, distinct.dictionary.to_pylist()), pyarrow.string())
    return compute.replace_with_mask(texts, is_risky, safe.take(distinct.indices))


def wrapped(before: str, column: Column, after: str) -> Column:
    """Empty where the column is null or empty."""
    is_empty = compute.equal(column, "")
    present = compute.if_else(is_empty, None, column) if is_empty.true_count else column
    return compute.binary_join_element_wise(before, present, after, "").fill_null("")


def lines(*parts: str | Column) -> memoryview:
    """The parts of each row in turn, in UTF-8."""
    rows = compute.binary_join_element_wise(*parts, "", null_handling="replace")
    return memoryview(rows.buffers()[2] or b"")[: compute.binary_length(rows).sum().as_py()]
