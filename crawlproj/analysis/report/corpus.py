"""The report's section on what a harvest has collected."""

from collections import Counter

from crawlproj.analysis.report.blocks import Section, bars, tiles
from crawlproj.analysis.subject import Subject
from crawlproj.config.profile import profile_of
from crawlproj.store.connection import Document
from crawlproj.store.documents import KINDS, count_documents, document_texts

_MOST_BARS = 15
_LAST_VALUE = 8  # of a distribution; greater ones share its bar
# For each group of `xquery stats`: its title, the figure to draw, and a note.
_GROUPS = {
    "symbols": ("Constructs", "files", "The most widely used, by programs that have one."),
    "built_in_calls": ("Built-in functions", "count", "The most called, by calls."),
    "paths_select": ("What paths select", "count", "Paths by their last step."),
    "functions": ("Functions", "count", "Declarations."),
    "variables": ("Variables", "count", "Those of the prolog, and local ones."),
    "return_clauses": ("Return clauses", "count", "Simple: a variable, a literal or a path."),
}
_DISTRIBUTIONS = {
    "steps_per_path": "Steps per path",
    "predicates_per_path": "Predicates per path",
    "clauses_per_flwor": "Clauses per FLWOR",
    "flwor_depth": "FLWOR nesting depth",
}


async def corpus(subject: Subject) -> Section | None:
    profile = profile_of(subject.meta)
    if profile is None:
        return None
    counts = await count_documents(subject.store)
    valid = {kind: counts[kind, True] for kind in KINDS}
    invalid = counts.total() - sum(valid.values())
    figures = tiles(
        ("Valid documents", sum(valid.values()), "good"),
        ("Invalid documents", invalid, "warn" if invalid else "good"),
    )
    blocks = [figures, bars("Sources", valid, note="Valid documents by kind.")]
    if profile.validator == "xquery" and counts:
        from crawlproj.analysis.corpus.stats import gather_stats

        stats = await gather_stats(document_texts(subject.store))
        figures["tiles"] += (
            ("Distinct syntax trees", stats["same_tree"]["distinct"], "plain"),
            ("Also plain XPath 2.0", stats["xpath2"], "plain"),
        )
        blocks += [chart for chart in _xquery_charts(stats) if chart["rows"]]
    return Section("Corpus", blocks)


def _xquery_charts(stats: Document) -> list[Document]:
    errors = stats["errors"]
    charts = [
        bars("Dialects", stats["dialects"], note="Programs by the syntax that they need."),
        bars(
            "Errors",
            errors,
            note="Invalid documents by their first error.",
            tones=dict.fromkeys(errors, "warn"),
        ),
    ]
    for group, (title, figure, note) in _GROUPS.items():
        values = Counter({name: uses[figure] for name, uses in stats[group].items()})
        shown = {name.replace("_", " "): value for name, value in (+values).most_common(_MOST_BARS)}
        charts.append(bars(title, shown, note=note))
    for name, title in _DISTRIBUTIONS.items():
        distribution = stats["distributions"][name]
        times: Counter[str] = Counter()
        for value, number in distribution["histogram"].items():
            times[value if int(value) < _LAST_VALUE else f"{_LAST_VALUE} or more"] += number
        note = f"Mean {distribution['mean']:.2f}, at most {distribution['max']}."
        charts.append(bars(title, times, note=note))
    return charts
