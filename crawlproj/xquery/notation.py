"""Turns the text of a grammar into a `pe` parser.

The notation is a PEG (`/`, `?`, `*`, `+`, `&`, `!`), with what a language of keywords needs:

    "for"           a token: a whole word or a symbol, and the space and comments after it
    `[0-9]+`        a regular expression and nothing after it; {NAME} stands for a NAME = `...`
    _               space and comments
    ~X              yields the text of X
    name:X          what X yields becomes an attribute of the node around it
    'word'          yields the word, reading nothing
    Tag{ X }        a node of the tree
    X @dialect      an alternative that exists only in that dialect, and marks its node with it
    Rule <- X       a rule; `-> action` after it names the function that builds its value
    Rule <= X       the same as Rule <- Rule{ X }
    Rule <? X       a rule that seldom matches, so one look at the next token comes first
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pe
from pe import operators as op
from pe._constants import Operator
from pe.actions import Action, Capture, Constant, Join

Expression = Any  # pe has no type hints to import
Build = Callable[[str, int, int, Sequence[Any], dict[str, str]], tuple[Sequence[Any], None]]

_NOTATION = r"""
Grammar  <- Gap (Fragment / Rule)* !.
Fragment <- Name '=' Gap Backticks
Rule     <- Name ~('<' [-=?]) Gap Choice ('->' Gap Name)?
Choice   <- Sequence ('/' Gap Sequence)*
Sequence <- Term+
Term     <- Binding / Look / Repeat
Binding  <- Name ':' Repeat
Look     <- ~[&!] Repeat
Repeat   <- Atom (~[?*+] Gap)?
Atom     <- Token / Regex / Word / Dialect / Node / Group / Call
Token    <- ~'~'? '"' ~(!'"' .)+ '"' Gap
Regex    <- ~'~'? Backticks
Word     <- "'" ~(!"'" .)+ "'" Gap
Dialect  <- '@' Name
Node     <- Name '{' Gap Choice '}' Gap
Group    <- '(' Gap Choice ')' Gap
Call     <- Name !('<' / '=')
Backticks <- '`' ~(!'`' .)* '`' Gap
Name     <- ~[a-zA-Z_]+ Gap
Gap      <- ([ \n] / '#' (!'\n' .)*)*
"""
_WORD_END = r"(?![\w.\xb7\u0300-\u036f-]|:[^\W\d])"
_SPACE = r"[ \t\n]*+"
_COMMENTS = op.Choice(op.Regex(r"(?!\(:)"), op.Nonterminal("Comments"))
_NOTHING = op.Regex("")
_NEVER = op.Regex("(?!)")


def token_pattern(token: str) -> str:
    return re.escape(token) + (_WORD_END if token[0].isalpha() else "") + _SPACE


def _action(build: Build) -> Any:
    """Only instances of `Action` are told where in the text they matched."""
    return type("Building", (Action,), {"__call__": staticmethod(build)})()


class Reader:
    """Reads one grammar, for one set of dialects. Each `on_` method handles a rule above."""

    def __init__(
        self,
        dialects: Mapping[str, str],
        node: Callable[[str], Build],
        actions: Mapping[str, Build],
    ) -> None:
        self._dialects = dialects
        self._node = node
        self._actions = actions
        self._fragments: dict[str, str] = {}
        self._rules: dict[str, Expression] = {}
        self._seldom: list[str] = []

    def parser(self, source: str) -> Any:
        handlers = {
            name[3:].title(): getattr(self, name) for name in dir(self) if name[:3] == "on_"
        }
        pe.compile(_NOTATION, handlers, ignore=None).match(source, flags=pe.STRICT)
        rules = dict(self._rules)
        for name in self._seldom:
            starts = "|".join(dict.fromkeys(self._starts(rules[name]))) or "(?!)"
            rules[name] = op.Sequence(op.Regex(f"(?={starts})"), rules[name])
        return pe.compile(pe.Grammar(rules, start=next(iter(rules))), ignore=None, flags=pe.NONE)

    def _starts(self, expression: Expression) -> Iterator[str]:
        """Patterns, one of which matches wherever the expression reads something."""
        inner = expression.args[0]
        if expression.op == Operator.RGX:
            yield inner
        elif expression.op == Operator.SYM:
            yield from self._starts(self._rules[inner])
        elif expression.op in (Operator.CHC, Operator.SEQ):
            for part in inner:
                yield from self._starts(part)
                skippable = part.op in (Operator.OPT, Operator.STR, Operator.NOT)
                if expression.op == Operator.SEQ and not skippable:
                    break
        elif expression.op != Operator.NOT:
            yield from self._starts(inner)

    def _expand(self, pattern: str) -> str:
        return re.sub(r"\{([A-Z_]+)\}", lambda name: self._fragments[name[1]], pattern)

    def on_fragment(self, name: str, pattern: str) -> None:
        self._fragments[name] = self._expand(pattern)

    def on_rule(self, name: str, arrow: str, body: Expression, action: str = "") -> None:
        if arrow == "<?":
            self._seldom.append(name)
        if action:
            body = op.Rule(body, _action(self._actions[action]))
        elif body.op == Operator.SYM:
            body = op.Rule(body, None)  # pe loses a bare alias of a rule that comes later
        self._rules[name] = self.on_node(name, body) if arrow == "<=" else body

    def on_choice(self, *alternatives: Expression) -> Expression:
        possible = [one for one in alternatives if one is not _NEVER]
        return op.Choice(*possible) if possible else _NEVER

    def on_sequence(self, *parts: Expression) -> Expression:
        return _NEVER if any(part is _NEVER for part in parts) else op.Sequence(*parts)

    def on_binding(self, name: str, value: Expression) -> Expression:
        several = value.op == Operator.PLS
        return op.Bind(op.Rule(value, Join(str, " ")) if several else value, name)

    def on_look(self, sign: str, ahead: Expression) -> Expression:
        if ahead.op == Operator.RGX:
            return op.Regex(f"(?{'=' if sign == '&' else '!'}{ahead.args[0]})")
        return op.And(ahead) if sign == "&" else op.Not(ahead)

    def on_repeat(self, body: Expression, sign: str = "") -> Expression:
        return {"?": op.Optional, "*": op.Star, "+": op.Plus}[sign](body) if sign else body

    def on_token(self, yields: str, token: str) -> Expression:
        word = op.Regex(token_pattern(token))
        return op.Sequence(op.Rule(word, Capture(str.strip)) if yields else word, _COMMENTS)

    def on_regex(self, yields: str, pattern: str) -> Expression:
        regex = op.Regex(self._expand(pattern))
        return op.Capture(regex) if yields else regex

    def on_word(self, word: str) -> Expression:
        return op.Rule(_NOTHING, Constant(word))

    def on_dialect(self, mark: str) -> Expression:
        if mark not in self._dialects:
            return _NEVER
        return op.Bind(self.on_word(self._dialects[mark]), "dialect")

    def on_node(self, tag: str, body: Expression) -> Expression:
        return body if body is _NEVER else op.Rule(body, _action(self._node(tag)))

    def on_call(self, name: str) -> Expression:
        return op.Sequence(op.Regex(_SPACE), _COMMENTS) if name == "_" else op.Nonterminal(name)
