"""The grammar: what parses, into which tree, and what is said about the rest."""

import json
import random
import sys

import pytest
from lxml import etree

from benchmarks.xquery import program
from crawlproj.xquery import parser
from crawlproj.xquery.failures import NotAProgram
from crawlproj.xquery.parser import MAX_CHARACTERS, MAX_DEPTH, parse
from crawlproj.xquery.validate import validate
from tests.support.public_data import public_data

ML = 'xquery version "1.0-ml"; '


def failure(text, **how):
    with pytest.raises(NotAProgram) as caught:
        parse(text, **how)
    return caught.value


def body(text):
    return parse(text).find("*/QueryBody")[0]


def outline(node):
    label = node.text or node.get("operator") or node.get("name") or node.tag
    return f"{label}({', '.join(map(outline, node))})" if len(node) else label


def test_every_w3c_case_is_decided_correctly():
    with open(public_data("xquery") / "qt3_syntax.jsonl", encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    wrong = []
    for case in cases:
        try:
            parse(case["query"], strict=True)
        except NotAProgram as error:
            if case["valid"] or error.kind == "limit":
                wrong.append(case["name"])
        else:
            if not case["valid"]:
                wrong.append(case["name"])
    assert (len(cases), wrong) == (8978, [])


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("1 + 2 * 3 - 4", "+ -(1, *(2, 3), 4)"),
        ("1 or 2 and 3 = 4 || 5 to 6", "or(1, and(2, =(3, ||(4, to(5, 6)))))"),
        ("$a | $b except $c * 2", "*(|(a, except(b, c)), 2)"),
        ("- + 1 cast as t instance of u", "InstanceofExpr(CastExpr(- +(1), t), SequenceType(u))"),
        ("1 => f(2) => g()", "ArrowExpr(1, f(2), g)"),
        ("//a[1]/@b", "PathExpr(Root, Descendants, AxisStep(a, Predicate(1)), AxisStep(b))"),
        ("$f(1)?k", "PostfixExpr(f, DynamicCall(1), Lookup)"),
        ("div div div", "div(PathExpr(AxisStep(div)), PathExpr(AxisStep(div)))"),
        ("'it''s &lt;&#x41;&amp;lt;'", "it's <A&lt;"),
        ("<a b='{{x''{1}'> <c/> (: y :)}}</a>", "a(b({x', EnclosedExpr(1)), c,  (: y :)})"),
        ("(: a (: b :) :) f (: c :) (1)", "f(1)"),
        ('for $for as for in "for" return <for/>', "FLWORExpr(ForClause(ForBinding(for, TypeDeclaration(SequenceType(for)), for)), ReturnClause(for))"),
    ],
)  # fmt: skip
def test_trees(text, tree):
    assert outline(body(text)) == tree


DIALECTS = {
    "XQuery 1.0": ["1", "delete/node", "update", "copy(1)", "element a {}"],
    "XQuery 3.0": [
        'xquery version "3.0"; 1',
        'xquery version "1.0"; 1 || 2',
        "for $a in 1 where 1 let $b := 2 return 3",
    ],
    "XQuery 3.1": ['xquery version "3.1"; 1', "map {}", "<a>{}</a>"],
    "XQuery Update Facility": [
        "insert nodes <a/> as last into $b",
        "delete node $a, rename node $a as 'b', replace value of node $a with 1",
        "copy $a := $b modify replace node $a/c with <d/> return $a",
        "declare revalidation skip; declare updating function local:f() { () }; 1",
        "$a transform with { delete node b }",
        "invoke updating $f(1)",
    ],
    "eXist": [
        "update insert <a/> following $b",
        "update value $a with 1, update replace $a with <b/>",
        "if ($a) then update delete $a else update rename $b as 'c'",
        "try { 1 } catch * ($code, $description) { 2 }",
    ],
    "MarkLogic": [
        ML + "1",
        "try { 1 } catch ($error) { 2 }",
        "module namespace m = 'm'; declare private variable $m:a := binary { 'ff' };",
        "object-node { 'a': array-node { 1, null-node {} } } instance of object-node()",
        "$a/namespace::*, $a/property::b",
        ML + "xdmp:log(1); " + ML + "xdmp:log(2);",
        ML + "declare option xdmp:mapping 'false'; import module namespace m = 'm'; 1",
        ML + "<p title='&copy;'>&nbsp;{ '&mdash;', $a/text('b') }</p>",
    ],
}


@pytest.mark.parametrize(
    ("dialect", "text"), [(name, text) for name, texts in DIALECTS.items() for text in texts]
)
def test_the_dialect_is_named_and_strict_mode_refuses_extensions(dialect, text):
    assert parse(text).get("dialect") == dialect
    if dialect[-1].isdigit():
        assert parse(text, strict=True).get("dialect") == dialect
    else:
        assert "strict mode" in failure(text, strict=True).message


@pytest.mark.parametrize(
    ("text", "kind", "line", "column", "message"),
    [
        ("\n", "syntax", 1, 1, "the program is empty"),
        ("1 +", "syntax", 1, 4, "unexpected end of the program"),
        ("for $a in 1\r\n  retrun $a", "syntax", 2, 3, "unexpected 'retrun'; expected 'return'"),
        ("f(1,\n  g(2", "syntax", 2, 6, "expected ')'"),
        ("<a>\n<b></a></b>", "syntax", 2, 4, "</a> does not close <b>"),
        ("1 < 2 < 3", "syntax", 1, 7, "does not chain"),
        ("f(); g()", "syntax", 1, 4, "unexpected ';'"),
        ("1,\n 'abc", "lexical", 2, 2, "string is never closed"),
        ("1 (: a (: b :)", "lexical", 1, 3, "comment is never closed"),
        ("'a\n b & c'", "lexical", 2, 4, "write &amp;"),
        ("<p>&nbsp;</p>", "lexical", 1, 4, "write &amp;"),
        ("1 + 2x", "lexical", 1, 5, "malformed number"),
        ("f(\u201ca\u201d)", "lexical", 1, 3, "not a character of XQuery"),
        ("'\x1b[2J'", "lexical", 1, 2, "U+001B"),
    ],
)
def test_errors(text, kind, line, column, message):
    error = failure(text)
    assert (error.kind, error.line, error.column) == (kind, line, column)
    assert message in error.message


NESTINGS = [
    ("(", ")"),
    ("f(", ")"),
    ("a[", "]"),
    ("<a>", "</a>"),
    ("<a b='{", "}'/>"),
    ("if (1) then 2 else ", ""),
    ("for $a in ", " return 1"),
    ("element {", "} {}"),
    ("map { 1 : ", "}"),
    ("/(", ")"),
    ("-(", ") cast as t"),
    ("delete node (", ")"),
]


@pytest.mark.parametrize(("opening", "closing"), NESTINGS)
def test_nesting_costs_linear_work_up_to_a_limit(opening, closing, monkeypatch):
    frames = sys.getrecursionlimit()
    for depth in (MAX_DEPTH, 20_000):
        assert "nested more than" in failure(opening * depth + "1" + closing * depth).message
    assert sys.getrecursionlimit() == frames
    monkeypatch.setattr(parser, "MAX_STEPS", 2000)
    parse(opening * 60 + "1" + closing * 60)
    assert failure(opening * 60 + "1 1}" + closing * 60).kind == "syntax"


def test_the_deepest_tree_allowed_parses():
    depth = MAX_DEPTH - 4  # Module, MainModule, QueryBody and the literal
    parse("f(" * depth + "1" + ")" * depth)


def test_too_much_text_or_work_is_refused(monkeypatch):
    assert "more than 1,000,000 characters" in failure(" " * MAX_CHARACTERS + "1").message
    monkeypatch.setattr(parser, "MAX_STEPS", 100)
    assert "too many steps" in failure("1," * 100 + "1").message


def test_operators_nest_as_in_arithmetic():
    def value(node):
        if node.tag == "Literal":
            return int(node.text)
        result, *others = map(value, node)
        for sign, other in zip(node.get("operator", "").split(), others, strict=True):
            result = {"+": result + other, "-": result - other, "*": result * other}[sign]
        return result

    def expression(depth):
        parts = [str(chance.randrange(9))]
        for _ in range(chance.randrange(4)):
            operand = f"({expression(depth - 1)})" if depth else str(chance.randrange(9))
            parts += [chance.choice("+-*"), operand]
        return " ".join(parts)

    chance = random.Random(1)
    for text in (expression(chance.randrange(3)) for _ in range(200)):
        assert value(body(text)) == eval(text), text


def test_space_and_comments_between_tokens_leave_the_tree_alone():
    tokens = """declare function local:f ( $ a as item ( ) * ) { for $ b at $ i in $ a / child :: c
        [ @ d = 'e' ] // text ( ) order by - $ i return map { 1 : f # 1 , 2 : [ . ] ? 1 } } ;
        if ( 1 ) then element a { <b/> } else .. ! 2 => g ( ? )""".split()  # noqa: SIM905
    expected = etree.tostring(parse(" ".join(tokens)))
    chance = random.Random(2)
    gaps = [" ", "\r\n\t", " (::)", " (: ' (: < :) :) (: :)"]
    for _ in range(100):
        text = "".join(chance.choice(gaps) + token for token in tokens)
        assert etree.tostring(parse(text)) == expected


def test_damaged_programs_get_a_verdict_and_a_place_inside_them():
    chance = random.Random(3)
    samples = [program(chance, 200)[0] for _ in range(10)]
    samples += [text for texts in DIALECTS.values() for text in texts]
    scraps = [*"<>{}()[]'\"&;:$#?`\\\n\0\ud800\u202e", "(:", "]]>", "&#0;", "&#13;", "``[", "(#"]
    for _ in range(1500):
        text = chance.choice(samples)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(["", *scraps]) + text[at + chance.randrange(4) :]
        if error := validate(text)["error"]:
            assert "nested" not in error["message"], text
            assert 1 <= error["column"] <= len(text.split("\n")[error["line"] - 1]) + 1, text


@pytest.mark.parametrize(
    "text",
    [
        *("hello", "42", "<p>hi</p>", "a/b", "/usr/bin", "a - b", "foo(1)", "$x", "$a = 1"),
        *("<p a='{name}'>{name}{1}{'a'}{$x}{}</p>", "x => f(x)", "function() {}", "doc('a')"),
        *("url(/img/a.png)", "// comment", "lists:sum(A)", "a[0]/b"),
        "<xsl:template xmlns:xsl='http://www.w3.org/1999/XSL/Transform'><a b='{c/@d}'/></xsl:template>",
    ],
)
def test_what_parses_by_chance_is_ambiguous(text):
    verdict = validate(text)
    assert verdict["valid"] and verdict["ambiguous"]


@pytest.mark.parametrize(
    "text",
    [
        *('xquery version "1.0"; 1', "declare variable $a := 1; $a", "module namespace a = 'a';"),
        *("let $a := 1 return $a", "some $a in 1 satisfies 2", "if (1) then 2 else 3", "text {1}"),
        *("typeswitch (1) case a return 1 default return 2", "delete node $a", "update delete $a"),
        *("<p>{$a/b}</p>", "<p a='{1 + 2}'/>", "doc('a')//b", "fn:collection('a')[1]/b"),
        *("//a[b > 1]/c", "count(//a)", "xs:int(1)", "$a/@b", "function($a) { $a }", "1 cast as a"),
    ],
)
def test_what_only_xquery_says_is_not_trivial(text):
    verdict = validate(text)
    assert verdict["valid"] and not verdict["trivial"] and not verdict["ambiguous"]


@pytest.mark.parametrize(
    ("text", "trivial"),
    [
        *((text, True) for text in ("hello", "42", "<p>hi</p>", "/usr/bin", "$a = f(1)")),
        *((text, False) for text in ("1 + 2", "concat('a', 'b')", "//a", "a[1]", "1 to 3")),
    ],
)
def test_a_trivial_program_computes_nothing(text, trivial):
    assert validate(text)["trivial"] == trivial


def test_a_verdict_lists_literal_references():
    text = """import module namespace m = "urn:m" at "m.xqm", "../n.xqm";
        import schema "urn:s" at "s.xsd";
        doc("a.xml?b&amp;c"), fn:doc('d.xml')/e, doc("d.xml"), doc($f), doc(""), m:doc("no")"""
    assert validate(text) == {
        "valid": True,
        "error": None,
        "dialect": "XQuery 1.0",
        "trivial": False,
        "ambiguous": False,
        "references": ["m.xqm", "../n.xqm", "a.xml?b&c", "d.xml"],
    }
    assert validate("1 +\n)")["error"] == {"message": "unexpected ')'", "line": 2, "column": 1}
