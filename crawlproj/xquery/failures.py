"""Why a text is not a program, in words and with its place."""

import re
from typing import Literal

Kind = Literal["lexical", "syntax", "limit"]

NOT_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = r"(?:lt|gt|amp|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);"
# What no token starts with. The group, if there is one, is the place to point at.
_NOT_TOKENS = {
    rf"""(?:"[^"&]*+(?:&{_REFERENCE}[^"&]*+)*+|'[^'&]*+(?:&{_REFERENCE}[^'&]*+)*+)?(&)"""
    rf"(?!{_REFERENCE})": "& starts no known reference: write &amp;",
    r"""("(?:[^"]|"")*+\Z|'(?:[^']|'')*+\Z)""": "the string is never closed",
    r"((?>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?))[\w.]": "malformed number",
    r"([^\w!-\[\]`{|}])": "{found} is not a character of XQuery's syntax",
}
_NEXT_TOKEN = re.compile(r"""[\w.-]{1,30}|"[^"\n]{0,30}"|'[^'\n]{0,30}'|.""", re.DOTALL)


class NotAProgram(Exception):
    def __init__(self, kind: Kind, message: str, text: str = "", offset: int = 0) -> None:
        self.kind = kind
        self.message = message
        self.offset = offset
        self.line = text.count("\n", 0, offset) + 1
        self.column = offset - text.rfind("\n", 0, offset)

    def __str__(self) -> str:
        if self.kind == "limit":
            return f"refused: {self.message}"
        return f"line {self.line}, column {self.column}: {self.kind} error: {self.message}"

    def as_data(self) -> dict[str, str | int]:
        return {"message": self.message, "line": self.line, "column": self.column}


def stuck_at(text: str, offset: int, expected: list[str]) -> NotAProgram:
    """The error for the furthest place that the parser reached."""
    if not text.strip(" \t\n"):
        return NotAProgram("syntax", "the program is empty")
    token = _NEXT_TOKEN.match(text, offset)
    found = repr(token[0]) if token else "end of the program"
    if token and token[0] not in " \t\n":
        for pattern, message in _NOT_TOKENS.items():
            if match := re.compile(pattern).match(text, offset):
                return NotAProgram("lexical", message.format(found=found), text, match.start(1))
    hint = f"; expected {' or '.join(map(repr, expected))}" if expected else ""
    return NotAProgram("syntax", f"unexpected {found}{hint}", text, offset)
