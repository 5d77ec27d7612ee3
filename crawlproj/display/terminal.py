"""Writing for people. Crawled text never reaches a terminal as control codes."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path

# C0 and C1 controls, and the characters that reorder or break a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: object) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(line: str, log_file: str | None = None) -> None:
    with suppress(OSError):  # a crawl outlives its terminal, and a log's full disk
        print(harmless(line), file=sys.stderr, flush=True)
    if log_file:  # all that Scrapyd's users see
        with suppress(OSError), open(log_file, "a", encoding="utf-8") as log:
            print(harmless(line), file=log)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, default=str))


def program() -> str:
    """How the user starts this project's commands."""
    if Path(sys.argv[0]).name != "scrapy":
        return "crawlproj"
    return "./run scrapy" if Path("run").is_file() else "scrapy"


def print_table(headings: list[str], rows: list[list[object]]) -> None:
    """Columns of text on standard output, with numbers to the right."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    numeric = [any(isinstance(row[n], int | float) for row in rows) for n in range(len(headings))]
    for line in (headings, *cells):
        columns = zip(line, widths, numeric, strict=True)
        print(
            "  ".join(
                text.rjust(width) if right else text.ljust(width) for text, width, right in columns
            ).rstrip()
        )


def _cell(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else harmless(f"{value:.4g}" if isinstance(value, float) else value)
