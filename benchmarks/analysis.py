"""`analyze`, the questions and the report on a large generated crawl, beside NetworkX.

Everything runs as a whole process against one MongoDB that is already up. NetworkX needs about
10 GB for a million pages.
"""

import json
import os
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np

from benchmarks.harness import SCRAPY, database, measure, report, require

ORIGIN = "https://shop.example"
LINKS = 20
WORDS = 300
BROKEN_EVERY = 1000
NAME = "bench"
SET_ASIDE = {1: {"status": 429}, 2: {"skipped": "robots"}, 3: {"error": "the body timed out"}}


def url_of(page):
    return f"{ORIGIN}/section-{page % 40}/article-{page}.html"


def is_broken(page):
    return page % BROKEN_EVERY == BROKEN_EVERY - 1


def generate(db, pages, seed, links_each=LINKS, with_text=False):
    """Insert a finished crawl whose links favour a few pages. Returns each page's inlinks."""
    from crawlproj.items import Page
    from crawlproj.store.ids import guid
    from crawlproj.store.meta import FINISHED, FORMAT, META_ID
    from crawlproj.store.outcomes import outcome_of

    random, started = np.random.default_rng(seed), datetime.now(UTC)
    links = [{"url": url_of(page), "text": f"Article {page}", "rel": ""} for page in range(pages)]
    inlinks = np.zeros(pages, int)
    for start in range(0, pages, 5000):
        numbers = range(start, min(pages, start + 5000))
        choices = (pages * random.random((len(numbers), links_each)) ** 3).astype(int).tolist()
        batch = []
        for number, chosen in zip(numbers, choices, strict=True):
            targets = [] if is_broken(number) else sorted(set(chosen) - {number})
            inlinks[targets] += 1
            page = Page(url_of(number), "192.0.2.1", None)
            page.continue_history(None, 1)
            page.update(
                _id=guid(page["url"]),
                status=404 if is_broken(number) else 200,
                depth=0 if number == 0 else 1,
                title=f"Article {number}",
                content_type="text/html",
                content_hash=guid(str(number)).hex(),
                size=20_000,
                fetched_at=started + timedelta(milliseconds=number),
                links=[links[target] for target in targets],
            )
            page["outcome"] = outcome_of(page)
            if with_text and not is_broken(number):
                words = (f"word{n}" for n in (20_000 * random.random(WORDS) ** 4).astype(int))
                page.update(markdown=" ".join(words), words=WORDS, h1="Heading", seconds=0.1)
                page["description"] = None if number % 10 == 0 else "About it"
                name = "lost" if number % 100 == 0 else "part"
                fragments = [{"url": url_of(to), "names": [name], "lines": [1]} for to in targets]
                page.update(anchors=["part"], fragments=fragments[:10])
                page["read_with"] = ["anchors", "text"]
                page.update(SET_ASIDE.get(number % BROKEN_EVERY, {}))
                page["outcome"] = outcome_of(page)
            batch.append(page)
        db.pages.insert_many(batch)
    meta = {"_id": META_ID, "format": FORMAT, "spider": "links", "kind": "links", "fence": 0}
    meta["options"] = {"text": "true", "check": "anchors"} if with_text else {}
    progress = {"pass": 1, "state": FINISHED, "counters": {}, "first_seed": f"{ORIGIN}/"}
    db.meta.insert_one({**meta, **progress, "passes": [{"number": 1, "started_at": started}]})
    return inlinks


def rank_with_networkx(uri, path):
    import networkx
    import pymongo

    graph = networkx.DiGraph()
    for page in pymongo.MongoClient(uri)[NAME].pages.find({}, {"url": 1, "links.url": 1}):
        graph.add_node(page["url"])
        graph.add_edges_from((page["url"], link["url"]) for link in page["links"])
    # Its tolerance is per node: this makes it ours.
    ranks = networkx.pagerank(graph, tol=1e-9 / len(graph), max_iter=1000)
    np.save(path, [ranks[url_of(page)] for page in range(len(graph))])
    os._exit(0)  # freeing the graph is no part of the job


def compare(db, uri, folder, pages):
    inlinks = generate(db, pages, 1)
    db.client.admin.command("fsync")
    runs = {}

    def run(name, command, *arguments):
        runs[name] = measure([SCRAPY, command, NAME, *arguments, "-s", f"MONGO_URI={uri}"])
        return runs[name].output

    def ask(question, *arguments):
        output = run(question, "query", question, *arguments, "--json")
        return json.JSONDecoder().raw_decode(
            output[output.index("[\n" if "[\n" in output else "[") :]
        )[0]

    runs["NetworkX"] = measure([sys.executable, "-m", "benchmarks.analysis", uri, folder / "ranks"])
    run("analyze", "analyze")
    report(runs)
    runs.clear()
    figures = db.pages.find({}, {"url": 1, "inlinks": 1, "pagerank": 1})
    stored = {page["url"]: (page["inlinks"], page["pagerank"]) for page in figures}
    counts, ranks = np.array([stored[url_of(page)] for page in range(pages)]).T
    require((counts == inlinks).all(), "the counts of inlinks")
    require(abs(ranks.sum() - 1) < 1e-6, "the sum of the ranks")
    require(np.allclose(ranks, np.load(folder / "ranks.npy"), 1e-4, 0), "the ranks")
    planted = {url_of(page): inlinks[page] for page in range(pages) if is_broken(page)}
    found = {row["url"]: row["referrers"] for row in ask("broken")}
    require(found.items() <= planted.items(), "the broken links")
    require(len(found) == min(1000, len(planted)), "the number of broken links")
    require(len(ask("inlinks", url_of(0))) == min(1000, inlinks[0]), "the inlinks of a page")
    require(ask("top")[0]["url"] == url_of(ranks.argmax()), "the top page")
    run("report", "report", "-o", folder / "report.html")
    report(runs, ratio=False)
    print(f"  the report has {os.path.getsize(folder / 'report.html') / 1e6:.1f} MB")


def million_pages(folder):
    """1,000,000 pages with 20 million links."""
    with database(folder / "data") as (client, uri):
        compare(client[NAME], uri, folder, 1_000_000)


def time_commands(uri, folder, pages):
    exports = ("jsonl", "csv", "parquet", "graphml", "dot", "markdown")
    questions = ("blocked", "skipped", "unverified", "writes", "anchors", "audit")
    commands = {
        "analyze": ["analyze"],
        "broken --by-page": ["query", "broken", "--by-page"],
        "broken --junit": ["query", "broken", "--junit"],
        **{name: ["query", name] for name in questions},
        "first search": ["query", "search", "word5000"],
        "search": ["query", "search", "word5001"],
        "diff": ["diff", f"other-{NAME}"],
        "report": ["report", "-o", folder / "report.html"],
        **{name: ["export", "--format", name, "-o", folder / name] for name in exports},
    }
    runs = {
        name: measure([SCRAPY, command, NAME, *arguments, "-s", f"MONGO_URI={uri}"])
        for name, (command, *arguments) in commands.items()
    }
    runs["screens"] = measure([SCRAPY, "query", "app", "screens", "-s", f"MONGO_URI={uri}"])
    require(f"notice, {pages // 10:,} in all" in runs["audit"].output, "the audit's count")
    size = os.path.getsize(folder / "report.html")
    print(f"  {pages:,} pages; the report has {size / 1e6:.1f} MB")
    report(runs, ratio=False)


def add_writes_and_states(client, count):
    """A write for each page, and an application of as many states, three ways from each."""
    from tests.support.stored import state, store, transition

    write = {"method": "POST", "sent": False, "rule": "the method is POST", "count": 1, "pass": 1}
    client[NAME].writes.insert_many({**write, "url": url_of(n)} for n in range(count))
    client.drop_database("app")
    store(SimpleNamespace(db=client.app), [], "states")
    client.app.states.insert_many(state(str(n), initial=n == 0) for n in range(count))
    client.app.transitions.insert_many(
        transition(str(n), str((3 * n + way) % count), f"Way {way}")
        for n in range(count)
        for way in (1, 2, 3)
    )


def questions_and_exports(folder):
    """5,000 and 50,000 pages, each with 60 links and 300 words."""
    with database(folder / "data") as (client, uri):
        for pages in (5000, 50_000):
            for seed, name in enumerate((NAME, f"other-{NAME}")):
                client.drop_database(name)
                generate(client[name], pages, seed, links_each=60, with_text=True)
            add_writes_and_states(client, pages)
            client.admin.command("fsync")
            time_commands(uri, folder, pages)


CASES = [questions_and_exports, million_pages]

if __name__ == "__main__":
    rank_with_networkx(*sys.argv[1:])
