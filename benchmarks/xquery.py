"""`xquery stats` over generated programs, on every core and in one process, as whole processes."""

import argparse
import json
import random
import statistics
from collections import Counter

from benchmarks.harness import SCRAPY, measure, require, scratch_folder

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--size", type=int, default=10_240, help="characters in each")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ways = {"every core": [], "one process": ["--processes", 1]}
    results = {way: [] for way in ways}
    with scratch_folder() as folder:
        expected = write_corpus(folder, options.programs, options.size)
        for _ in range(options.rounds):
            for way, arguments in ways.items():
                run = measure([SCRAPY, "xquery", "stats", folder, "--json", *arguments])
                stats = json.loads(run.output)
                require(stats["programs"] == options.programs, "the number of programs")
                for name, count in expected.items():
                    require(stats["symbols"][name]["count"] == count, f"the count of {name}")
                results[way].append(run)
    print(f"{options.programs:,} programs of {options.size:,} characters, median of each:")
    for way, runs in results.items():
        seconds, cpu, memory = (
            statistics.median(getattr(run, name) for run in runs)
            for name in ("seconds", "cpu_seconds", "megabytes")
        )
        print(f"{way:12} {seconds:6.1f} s  {cpu:6.1f} s of processor time  {memory:4.0f} MB")


if __name__ == "__main__":
    main()
