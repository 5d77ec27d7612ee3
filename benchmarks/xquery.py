"""`xquery stats` over generated programs, on every core and in one process, as whole processes."""

import json
import random
from collections import Counter

from benchmarks.harness import SCRAPY, measure, report, require

# Bodies of functions of $items, each with the symbols that it uses (model-labelled).
_BODIES = {
    """for $item at $position in $items/order[@status = "open"]/line
    let $total := $item/@price * $item/@quantity
    where $total > NUMBER and $position mod 2 = 0
    order by $total descending
    return <line number="{$position}">{ format-number($total, "0.00") }</line>""": {
        "FLWORExpr": 1, "PathExpr": 4, "FunctionCall": 1, "DirectConstructor": 1, "VarRef": 8,
    },
    """if (empty($items)) then <p class="empty">Nothing matches &quot;NUMBER&quot;.</p>
    else <ul>{
      for $entry in subsequence($items//entry, 1, NUMBER)
      return <li><a href="/entries/{$entry/@id}">{ string($entry/title) }</a></li>
    }</ul>""": {
        "FLWORExpr": 1, "PathExpr": 3, "FunctionCall": 3, "DirectConstructor": 4, "VarRef": 4,
    },
    """typeswitch ($items[1])
      case $node as element() return element { local-name($node) } { $node/@*, $node/node() }
      case text() return normalize-space($items[1])
      default return error(xs:QName("local:ENUMBER"), "unexpected node")""": {
        "PathExpr": 2, "FunctionCall": 4, "VarRef": 5,
    },
    """for $sale in $items/descendant::sale[amount >= NUMBER]
    group by $region := $sale/../@region
    return map { "region": $region, "sum": $sale/amount => sum(), "label": "R" || $region }""": {
        "FLWORExpr": 1, "PathExpr": 4, "VarRef": 5,
    },
}  # fmt: skip


def program(chance, size):
    """A program of at least this many characters, and counts of some of its symbols."""
    text, symbols = 'xquery version "3.1";\n', Counter()
    while len(text) < size:
        body = chance.choice(list(_BODIES))
        symbols.update(_BODIES[body], FunctionDecl=1)
        text += (
            f"\n(: Part {symbols['FunctionDecl']} of the report. :)\n"
            f"declare function local:part{symbols['FunctionDecl']}($items as node()*) {{\n"
            f"    {body.replace('NUMBER', str(chance.randrange(10**6)))}\n}};\n"
        )
    return text + "()\n", symbols


def write_corpus(folder, programs, size):
    chance, expected = random.Random(1), Counter()
    for number in range(programs):
        text, symbols = program(chance, size)
        (folder / f"{number}.xq").write_text(text)
        expected.update(symbols)
    return expected


def stats(folder):
    """1,000 programs of 10 KB."""
    expected, runs = write_corpus(folder, 1000, 10_240), {}
    for way, arguments in {"one process": ["--processes", 1], "every core": []}.items():
        runs[way] = measure([SCRAPY, "xquery", "stats", folder, "--json", *arguments])
        found = json.loads(runs[way].output)
        require(found["programs"] == 1000, "the number of programs")
        for name, count in expected.items():
            require(found["symbols"][name]["count"] == count, f"the count of {name}")
    report(runs)


CASES = [stats]
