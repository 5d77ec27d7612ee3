"""Every measure, against small programs whose counts are model-labelled."""

import asyncio
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.xquery import program
from crawlproj.analysis.corpus.stats import gather_stats
from crawlproj.xquery.measures import MEASURES
from crawlproj.xquery.program import measure


def corpus_stats(texts, processes=None):
    with ThreadPoolExecutor(1) as thread:  # this one has the reactor's event loop
        return thread.submit(asyncio.run, gather_stats(texts, processes)).result()


# All the symbols of each program but QueryBody. A bare name counts once.
SYMBOLS = {
    "1": "Literal",
    "$a, .": "VarRef ContextItemExpr",
    "1 + 2 - 3 * -4": "AdditiveExpr MultiplicativeExpr UnaryExpr Literal=4",
    "1 = 2 and 3 eq 4 or $a is $b": "OrExpr AndExpr GeneralComp ValueComp NodeComp Literal=4 VarRef=2",
    "$a | $b except $c, 1 to 2": "UnionExpr IntersectExceptExpr RangeExpr VarRef=3 Literal=2",
    ". cast as t castable as t treat as t instance of t": "ContextItemExpr CastExpr CastableExpr TreatExpr InstanceofExpr",
    "a/@b/.., child::c/ancestor::d[self::e]": "PathExpr=3 ForwardAxis=2 ReverseAxis",
    "<a b='1'><c/><!--d-->{ text { f() } }</a>": "DirectConstructor=3 ComputedConstructor FunctionCall",
    "for $a in 1, $b in 2 let $c := 3 where $a order by $b return $c": "FLWORExpr ForClause LetClause WhereClause OrderByClause Literal=3 VarRef=3",
    "some $a in 1 satisfies every $b in 2 satisfies every $c in 3 satisfies 4": "QuantifiedExpr=3 QuantifiedExpr.some QuantifiedExpr.every=2 Literal=4",
    "if (1) then typeswitch (2) case a return 3 default return 4 else 5": "IfExpr TypeswitchExpr Literal=5",
    "ordered { unordered { validate { (# p q #) { 1 } } } }": "OrderedExpr UnorderedExpr ValidateExpr ExtensionExpr Literal",
    """module namespace m = 'm'; declare boundary-space strip; declare base-uri 'u';
    declare construction strip; declare copy-namespaces preserve, inherit; declare ordering ordered;
    declare default collation 'c'; declare default order empty least; declare namespace n = 'n';
    declare default element namespace 'e'; declare default function namespace 'f';
    import schema 's'; import module 'i' at 'l'; declare option o 'v';
    declare variable $m:v external; declare function m:f($p) external;""": """ModuleDecl Prolog
    BoundarySpaceDecl BaseURIDecl ConstructionDecl CopyNamespacesDecl OrderingModeDecl
    DefaultCollationDecl EmptyOrderDecl NamespaceDecl DefaultNamespaceDecl=2 SchemaImport
    ModuleImport OptionDecl VarDecl FunctionDecl""",
    "declare default decimal-format NaN = 'n'; declare context item external; Q{u}f#1": "Prolog DecimalFormatDecl ContextItemDecl NamedFunctionRef URIQualifiedName",
    "%a(1) function($f as function(*)) { $f(?) }": "Annotation InlineFunctionExpr FunctionTest DynamicCall ArgumentPlaceholder VarRef",
    "for $a allowing empty in 1 for tumbling window $w in 2 start when 3 group by $a count $n return 4": "FLWORExpr ForClause AllowingEmpty WindowClause GroupByClause CountClause Literal=4 VarRef",
    "try { 1 ! 2 || 3 } catch * { switch (4) case 5 return 6 default return namespace a {7} }": "TryCatchExpr SimpleMapExpr StringConcatExpr SwitchExpr ComputedConstructor CompNamespaceConstructor Literal=7",
    "map { 1: [array {}] }?a[?b] => f(``[c]``)": "MapConstructor ArrayConstructor=2 Lookup UnaryLookup ArrowExpr StringConstructor Literal",
    "1 instance of map(a, array(*))": "InstanceofExpr MapTest ArrayTest Literal",
    "declare revalidation lax; copy $a := 1 modify (insert node 2 into 3, delete node 4) return 5": "Prolog RevalidationDecl CopyModifyExpr InsertExpr DeleteExpr Literal=5",
    "1 transform with { rename node 2 as 3, replace node 4 with 5, invoke updating $f() }, update delete 6": "TransformWithExpr RenameExpr ReplaceExpr UpdatingFunctionCall ExistUpdateExpr VarRef Literal=6",
}  # fmt: skip


def listed(symbols):
    pairs = (symbol.partition("=") for symbol in symbols.split())
    return {name: int(count or 1) for name, _, count in pairs}


def counted(text, group):
    return {name: count for name, count in measure(text).counts[group].items() if count}


@pytest.mark.parametrize(("text", "symbols"), SYMBOLS.items(), ids=range(len(SYMBOLS)))
def test_symbols(text, symbols):
    body = {} if text.startswith("module") else {"QueryBody": 1}
    assert counted(text, "symbols") == listed(symbols) | body


def test_every_symbol_is_checked():
    checked = {"QueryBody"}.union(*map(listed, SYMBOLS.values()))
    assert checked == set(MEASURES["counts"]["symbols"])


@pytest.mark.parametrize(
    ("group", "text", "counts"),
    [
        ("paths_select", "a, $b//*, element(), @c, attribute(), @node(), a/text(), .., node(), comment(), (/), a/f()",
         "elements=3 attributes=3 text any_node=2 other_nodes root computed"),
        ("return_clauses", "for $a in (let $b := 1 return $b/c) return <d>{ let $e := 1 return $e }</d>",
         "simple=2 computed"),
        ("built_in_calls", "declare namespace f = 'http://www.w3.org/2005/xpath-functions'; count(1), fn:count(2), f:count(3), 4 => sum(), xs:date(5), math:pi(), local:g(), xdmp:log(6), abs#1",
         "fn:count=3 fn:sum xs:date math:pi"),
        ("built_in_calls", "declare default function namespace 'mine'; count(1), fn:sum(2)", "fn:sum"),
        ("functions", """declare function local:self() { local:self() };
            declare function local:even() { local:odd() }; declare function local:odd() { local:even() };
            declare function local:leaf() { count(1) }; declare function local:leaf($a) { 1 };
            declare function local:outer() { local:even#0 }; declare function local:far() external;
            declare variable $a := 1 => local:leaf(); local:outer()""",
         "declared=7 external recursive=3 leaf=2 unused=3"),
        ("functions", """module namespace m = 'm'; declare function m:a() { Q{m}b() };
            declare %private function m:b() { 1 }; declare %private function m:c() { 1 };""",
         "declared=3 leaf=2 unused"),
        ("variables", """declare variable $a external; declare variable $b := $a; declare variable $c := 1;
            declare function local:f($p, $q) { $p }; declare function local:g($r) external;
            let $c := 2 return $c""", "declared=3 external unused=2 local=4 unused_local"),
        ("variables", "let $a := 1 let $a := $a return 2", "local=2 unused_local"),
        ("variables", "declare variable $a := 1; (for $a at $i in 1 return $i), $a", "declared local=2 unused_local"),
        ("variables", "typeswitch (1) case $a as t return 2 default $b return ($a, $b)", "local=2 unused_local"),
        ("variables", "for sliding window $w in 1 start $s when $s end $e when 2 group by $w return 3", "local=3 unused_local"),
        ("variables", "module namespace m = 'm'; declare variable $m:a := 1; declare %private variable $m:b := 2;", "declared=2 unused"),
    ],
)  # fmt: skip
def test_counts(group, text, counts):
    assert counted(text, group) == listed(counts)


def test_distributions():
    text = "for $a in /b//c[1][d]/e let $f := $a[2]/g return (let $h := 1 return 2, let $i := 3 return 4)"
    assert measure(text).distributions == {
        "steps_per_path": {3: 1, 1: 1, 2: 1},
        "predicates_per_path": {2: 1, 0: 1, 1: 1},
        "clauses_per_flwor": {2: 1, 1: 2},
        "flwor_depth": {1: 1, 2: 2},
    }


def test_what_is_also_xpath_2():
    for text in (
        "//a[@b = 1]",
        "for $a in 1, $b in 2 return if ($a) then 3 else 4",
        "some $a in 1 satisfies 2",
    ):
        assert measure(text).is_xpath2, text  # fmt: skip
    for text in (
        *("<a/>", "let $a := 1 return 2", "for $a in 1 for $b in 2 return 3", "1 || 2", "text {1}"),
        *("for $a at $i in 1 return 2", "some $a as t in 1 satisfies 2", "delete node a"),
        *("xquery version '1.0'; 1", "declare namespace a = 'a'; 1", "ordered {1}"),
    ):
        assert not measure(text).is_xpath2, text


def test_a_corpus_adds_up():
    same = ["f( 'a' )", '(: b :) f("a")', "f('&#97;')"]
    stats = corpus_stats(iter([*same, "a/b || c", "'open", "1 +", "1 1", "(" * 5000]))
    assert (stats["programs"], stats["invalid"], stats["xpath2"]) == (4, 4, 3)
    assert stats["errors"] == {"lexical": 1, "syntax": 2, "limit": 1}
    assert stats["dialects"] == {"XQuery 1.0": 3, "XQuery 3.0": 1}
    assert stats["same_tree"] == {"distinct": 2, "groups": 1, "programs": 3}
    assert stats["symbols"]["PathExpr"] == {"files": 1, "count": 2}
    assert stats["built_in_calls"] == {"fn:f": {"files": 3, "count": 3}}
    steps = {"count": 2, "mean": 1.5, "max": 2, "histogram": {"1": 1, "2": 1}}
    assert stats["distributions"]["steps_per_path"] == steps


def test_an_empty_corpus_still_lists_every_measure():
    stats = corpus_stats([])
    assert stats["programs"] == 0 and stats["functions"]["recursive"] == {"files": 0, "count": 0}


def test_neither_order_nor_processes_change_the_figures():
    chance = random.Random(4)
    texts, symbols = zip(*(program(chance, 600) for _ in range(40)), strict=True)
    stats = corpus_stats(texts, processes=2)
    assert stats == corpus_stats(reversed(texts), processes=1)
    for name, count in sum(symbols, Counter()).items():
        assert stats["symbols"][name]["count"] == count
