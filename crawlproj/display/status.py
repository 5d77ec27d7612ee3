"""The state of stored crawls."""

from collections import Counter

from crawlproj.display.summary import pages_in
from crawlproj.display.terminal import harmless, print_table, say
from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.meta import RUNNING, SEEDING
from crawlproj.workers.membership import live_workers

_WORKER_FIELDS = ("machine", "pid", "leases", "hosts", "waiting", "rate")
_LISTED_FIELDS = ("crawl", "spider", "pass", "state", "pages", "queued", "errors")


async def status_of(store: CrawlStore, meta: Document) -> Document:
    counters: Counter[str] = Counter(meta["counters"])
    workers = await live_workers(store.workers)
    slowest = [host for worker in workers for host in worker.get("slowest", [])]
    return {
        "crawl": store.name,
        "spider": meta["spider"],
        "pass": meta["pass"],
        "state": "stopped"
        if meta["state"] in (RUNNING, SEEDING) and not workers
        else meta["state"],
        "pages": pages_in(counters),
        "queued": max(0, counters["queued"]),
        "errors": counters["broken"] + counters["unverified"],
        "counters": dict(sorted(counters.items())),
        "options": meta["options"],
        "workers": [{name: worker.get(name, 0) for name in _WORKER_FIELDS} for worker in workers],
        "slowest_hosts": sorted(slowest, key=lambda host: -host["seconds"])[:5],
    }


def print_crawls(statuses: list[Document]) -> None:
    if not statuses:
        say("There are no crawls yet.")
        return
    print_table(
        list(_LISTED_FIELDS), [[status[name] for name in _LISTED_FIELDS] for status in statuses]
    )


def print_crawl(status: Document) -> None:
    print_crawls([status])
    for title in ("options", "counters"):
        print(
            harmless(
                f"{title}: "
                + (" ".join(f"{name}={value}" for name, value in status[title].items()) or "none")
            )
        )
    for rows in (status["workers"], status["slowest_hosts"]):
        if rows:
            print()
            print_table(list(rows[0]), [list(row.values()) for row in rows])
