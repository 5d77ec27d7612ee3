"""The report's opening: what the crawl looked at, so that no "0 broken" reads as all clear."""

from crawlproj.analysis.questions import ask
from crawlproj.analysis.questions.outcomes import with_outcome
from crawlproj.analysis.report.blocks import MOST_ROWS, Section, Tone, table
from crawlproj.analysis.subject import Subject
from crawlproj.store.outcomes import BLOCKED, SKIPPED, UNVERIFIED, why_incomplete

_OPTIONAL = {
    "external": "Links to other sites",
    "assets": "Images, scripts and styles",
    "anchors": "Links to a place in a page",
}
# The arguments by which a user leaves a part of the site out.
_NARROWING = ("depth", "allow", "deny", "extensions", "deny_extensions", "types", "deny_types")
_WITHOUT_VERDICT = {
    UNVERIFIED: ("Unverified URLs", "These could not be checked. They may or may not work."),
    BLOCKED: ("Blocked URLs", "Their site turned the crawler away. Try them in a browser."),
    SKIPPED: ("Skipped URLs", "One of the crawler's rules left these out."),
}
_MOST_REFERRERS = 50_000


async def coverage(subject: Subject) -> Section:
    items = [_of_pages(subject)]
    for kind, label in _OPTIONAL.items():
        if kind in subject.option("check"):
            items.append(("good", label, "Checked."))
        elif kind == "external" and subject.option("scope") == "web":
            items.append(("good", label, "Followed, because of -a scope=web."))
        else:
            how = "Use the links spider" if subject.has_states else "Crawl"
            items.append(("warn", label, f"Not checked. {how} with -a check={kind}."))
    if cut := subject.meta["counters"].get("cut"):
        items.append(("warn", "Very large pages", f"{cut:,} were read only up to a limit."))
    if subject.option("render") == "never":
        items.append(("warn", "Links that scripts add", "Not seen, because of -a render=never."))
    tables = []
    for outcome, (title, note) in _WITHOUT_VERDICT.items():
        answer = await with_outcome(subject, outcome, MOST_ROWS, _MOST_REFERRERS)
        if answer.total:
            tables.append(table(title, answer, note=note, command=outcome, badge="unchecked"))
    if (writes := await ask(subject, "writes", limit=MOST_ROWS)).total:
        note = "Requests that could change the site. Those that were not sent were held back."
        tables.append(table("Writes", writes, note=note, command="writes", badge="notice"))
    return Section("What was checked", [{"kind": "coverage", "items": items}, *tables])


def _of_pages(subject: Subject) -> tuple[Tone, str, str]:
    label = "The application's screens" if subject.has_states else "The site's pages"
    typed = subject.meta["options"]
    if missing := why_incomplete(subject.meta):
        return "bad", label, f"The crawl is incomplete: {'; '.join(missing)}."
    limits = [f"-a {name}={typed[name]}" for name in _NARROWING if name in typed]
    if subject.option("scope") == "prefix":
        limits.append("-a scope=prefix")
    if limits:
        return "warn", label, f"Checked only within {', '.join(limits)}."
    return "good", label, "Checked, as far as the crawl could find them."
