"""A folder with a Parquet file for each table, or one table in one file."""

from datetime import datetime
from typing import BinaryIO

import pyarrow
from pyarrow.parquet import ParquetWriter

from crawlproj.analysis.exports.tables import COLUMNS, batches_of
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject

_TYPES = {
    str: pyarrow.string(),
    int: pyarrow.int64(),
    float: pyarrow.float64(),
    bool: pyarrow.bool_(),
    datetime: pyarrow.timestamp("ms", "UTC"),
}


async def write(subject: Subject, output: Output, table: str | None) -> int:
    if table:
        return await _write_table(subject, output.open(), table)
    folder, count = output.folder(), 0
    for name in COLUMNS if subject.has_states else ("pages", "links"):
        count += await _write_table(subject, output.open(folder / f"{name}.parquet"), name)
    return count


async def _write_table(subject: Subject, file: BinaryIO, table: str) -> int:
    schema = pyarrow.schema([(name, _TYPES[kind]) for name, kind in COLUMNS[table].items()])
    count = 0
    with ParquetWriter(file, schema, compression="zstd") as writer:
        async for rows in batches_of(subject, table):
            writer.write_table(pyarrow.Table.from_pylist(rows, schema))
            count += len(rows)
    return count
