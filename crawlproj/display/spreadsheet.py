"""CSV whose cells a spreadsheet will not run as formulas."""

import json
from collections.abc import Mapping
from typing import Any

from scrapy.exporters import CsvItemExporter


def inert_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
        or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value


class SafeCsvExporter(CsvItemExporter):
    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        return inert_cell(value)
