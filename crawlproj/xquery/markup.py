"""The grammar's actions. Each yields its part of the tree as XML text.

Parsing that text once, at the end, is several times quicker than joining elements bottom-up.
"""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import Any, NamedTuple

from crawlproj.xquery.failures import NOT_XML_CHARACTER, NotAProgram
from crawlproj.xquery.notation import Build

Parts = Sequence[Any]
Attributes = dict[str, str]
Built = tuple[Parts, None]


class Level(NamedTuple):
    precedence: int
    tag: str
    chains: bool = True


_LEVELS = {
    operator: level
    for operators, level in {
        "or": Level(1, "OrExpr"),
        "and": Level(2, "AndExpr"),
        "= != < <= > >=": Level(3, "GeneralComp", chains=False),
        "eq ne lt le gt ge": Level(3, "ValueComp", chains=False),
        "is << >>": Level(3, "NodeComp", chains=False),
        "||": Level(4, "StringConcatExpr"),
        "to": Level(5, "RangeExpr", chains=False),
        "+ -": Level(6, "AdditiveExpr"),
        "* div idiv mod": Level(7, "MultiplicativeExpr"),
        "| union": Level(8, "UnionExpr"),
        "intersect except": Level(9, "IntersectExceptExpr"),
    }.items()
    for operator in operators.split()
}
_NEEDS_ESCAPE = re.compile('[&<>"\r]').search
_REFERENCE = re.compile("&(?:lt|gt|amp|quot|apos|#0*([0-9]{1,7})|#x0*([0-9a-fA-F]{1,6}));")


def _escaped(value: str) -> str:
    return escape(value).replace("\r", "&#13;") if _NEEDS_ESCAPE(value) else value


def _element(tag: str, children: Parts, attributes: Attributes) -> str:
    start, content = tag, "".join(children)
    for name, value in attributes.items():
        if name == "text":
            content = _escaped(value)
        else:
            start += f' {name}="{_escaped(value)}"'
    return f"<{start}>{content}</{tag}>"


def _character(reference: re.Match[str]) -> str:
    if not reference.lastindex:
        return unescape(reference[0])
    code = int(reference[1]) if reference[1] else int(reference[2], 16)
    # Naming a character that XML lacks is not an error of syntax, but no tree can hold it.
    return reference[0] if code > 0x10FFFF or NOT_XML_CHARACTER.match(chr(code)) else chr(code)


def _value(written: str, doubled: str) -> str:
    for character in doubled:
        written = written.replace(character * 2, character)
    return _REFERENCE.sub(_character, written) if "&" in written else written


def _text(doubled: str) -> Build:
    return lambda text, start, end, parts, attributes: ((_value(text[start:end], doubled),), None)


def _string(text: str, start: int, end: int, parts: Parts, attributes: Attributes) -> Built:
    return (_value(text[start + 1 : end - 1], text[start]),), None


def _operator(text: str, start: int, end: int, parts: Parts, attributes: Attributes) -> Built:
    return ((parts[0], start),), None


def _operation(text: str, start: int, end: int, parts: Parts, attributes: Attributes) -> Built:
    return parts if len(parts) == 1 else (_nested(text, parts),), None


def _nested(text: str, run: Parts) -> str:
    """Split operands and the operators between them at the loosest of those."""
    if len(run) == 1:
        return str(run[0])
    level = min(_LEVELS[operator] for operator, _ in run[1::2])
    cuts = [n for n in range(1, len(run), 2) if _LEVELS[run[n][0]].precedence == level.precedence]
    if len(cuts) > 1 and not level.chains:
        operator, offset = run[cuts[1]]
        raise NotAProgram("syntax", f"{operator!r} does not chain: add parentheses", text, offset)
    spans = zip([-1, *cuts], [*cuts, len(run)], strict=True)
    operands = [_nested(text, run[after + 1 : before]) for after, before in spans]
    return _element(level.tag, operands, {"operator": " ".join(run[n][0] for n in cuts)})


def _suffixed(text: str, start: int, end: int, parts: Parts, attributes: Attributes) -> Built:
    """Make each suffix, such as `cast as T`, the parent of what precedes it."""
    operand = parts[0]
    for suffix in parts[1:]:
        operand = suffix.replace(">", ">" + operand, 1)
    return (operand,), None


def _path(text: str, start: int, end: int, parts: Parts, attributes: Attributes) -> Built:
    if len(parts) > 1 or parts[0].startswith(("<AxisStep", "<Root")):
        return (_element("PathExpr", parts, attributes),), None
    return parts, None


def _if_several(tag: str) -> Build:
    def build(text: str, start: int, end: int, parts: Parts, attributes: Attributes) -> Built:
        return parts if len(parts) == 1 else (_element(tag, parts, attributes),), None

    return build


def _unclosed_comment(text: str, start: int, end: int, parts: Parts, _: Attributes) -> Built:
    raise NotAProgram("lexical", "the comment is never closed", text, start)


class Builder:
    """The actions, with a count of their work that ends a parse that would take too long."""

    def __init__(self) -> None:
        self.steps_left = 0
        self.actions: dict[str, Build] = {
            "apos_text": _text("{}'"),
            "attempt": self._attempt,
            "direct_element": self._direct_element,
            "element_text": _text("{}"),
            "operation": _operation,
            "operator": _operator,
            "path": _path,
            "postfix": _if_several("PostfixExpr"),
            "quot_text": _text('{}"'),
            "sequence": _if_several("SequenceExpr"),
            "simple_map": _if_several("SimpleMapExpr"),
            "string": _string,
            "suffixed": _suffixed,
            "unclosed_comment": _unclosed_comment,
        }

    def node(self, tag: str) -> Build:
        def build(text: str, start: int, end: int, parts: Parts, attributes: Attributes) -> Built:
            self._step()
            return (_element(tag, parts, attributes),), None

        return build

    def _direct_element(
        self, text: str, start: int, end: int, parts: Parts, attributes: Attributes
    ) -> Built:
        self._step()
        name = attributes["name"]
        if (closing := attributes.get("closing", name)) != name:
            message = f"</{closing[:40]}> does not close <{name[:40]}>"
            raise NotAProgram("syntax", message, text, text.rfind("</", start, end))
        return (_element("DirectConstructor", parts, {"kind": "element", "name": name}),), None

    def _attempt(self, *_: object) -> Built:
        self._step()
        return (), None

    def _step(self) -> None:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise NotAProgram("limit", "the program takes too many steps to parse")
