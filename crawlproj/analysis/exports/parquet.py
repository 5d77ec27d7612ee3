"""A folder with a Parquet file for each table, or one table in one file."""

from typing import BinaryIO

from pyarrow.parquet import ParquetWriter

from crawlproj.analysis.exports.tables import batches_of, columns_of, schema_of, write_each
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject


async def write(subject: Subject, output: Output, table: str | None) -> int:
    if table:
        return await _write_table(subject, output.open(), table)
    names = ["pages", "links"]
    names += ["states", "transitions"] if subject.has_states else []
    names += ["documents"] if "profile" in subject.meta["options"] else []
    folder, count = output.folder(), 0
    for name in names:
        count += await _write_table(subject, output.open(folder / f"{name}.parquet"), name)
    return count


async def _write_table(subject: Subject, file: BinaryIO, table: str) -> int:
    columns = await columns_of(subject, table)
    schema = schema_of(columns)
    with ParquetWriter(file, schema, compression="zstd") as writer:
        batches = batches_of(subject, table, columns)
        return await write_each(batches, lambda rows: writer.write_table(rows.cast(schema)))
