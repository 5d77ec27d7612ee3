"""The `harvest` spider on a generated site with planted XQuery programs, from nginx."""

from contextlib import contextmanager
from itertools import count, product

from benchmarks.harness import (
    crawl_command,
    database,
    measure,
    nginx,
    report,
    require,
)
from benchmarks.harvest_site import PlantedSite, planted_web, valid_texts

PAGES = 5000
SEEDS = (1, 2, 3)


@contextmanager
def serving(site, folder):
    """Yields a function that crawls the site, and returns the measurement and the database."""
    with nginx(site.write(folder / "site")) as (port, _), database(folder / "db") as (client, uri):
        names = (f"crawl{number}" for number in count())

        def crawl(spider, **arguments):
            name, seeds = next(names), f"http://127.0.0.1:{port}"
            command = crawl_command(
                spider, {"MONGO_URI": uri}, seeds=seeds, crawl=name, delay=0, **arguments
            )
            return measure(command), client[name]

        yield crawl


def quality(folder):
    """Valid documents against the planted programs."""
    for seed in SEEDS:
        site = PlantedSite(PAGES, seed)
        with serving(site, folder / str(seed)) as crawl:
            recall, precision = site.score(crawl("harvest", profile="xquery")[1].documents)
        print(
            f"  site {seed}: {len(site.resources):,} URLs, {len(site.programs)} programs, "
            f"recall {recall:.1%}, precision {precision:.1%}",
            flush=True,
        )


def order(folder):
    """The share of the programs found with a budget of a fifth of the site."""
    for seed in SEEDS:
        site = PlantedSite(PAGES, seed)
        budget = len(site.resources) // 5
        with serving(site, folder / str(seed)) as crawl:
            best, breadth = (
                site.score(
                    crawl("harvest", profile="xquery", order=way, pages=budget)[1].documents
                )[0]
                for way in ("best", "breadth")
            )
        print(
            f"  site {seed}: best-first {best:.1%}, breadth-first {breadth:.1%}: "
            f"{best / breadth:.1f}x",
            flush=True,
        )


def cost(folder):
    """A whole harvest beside the `links` spider on the same site."""
    site, runs = PlantedSite(PAGES), {}
    with serving(site, folder) as crawl:
        for spider, arguments in (("harvest", {"profile": "xquery"}), ("links", {})):
            runs[spider], stored = crawl(spider, connections=32, **arguments)
            fetched = stored.pages.count_documents({"status": 200})
            require(fetched == len(site.resources), f"the pages of {spider}")
    report(runs)


def focus(folder):
    """The programs found on 200 hosts, of which 10 are relevant, with a fifth of their URLs."""
    addresses = [f"127.0.4.{number + 1}" for number in range(200)]
    by_address = f"location / {{ root {folder}/web/$server_addr; }}"
    with (
        nginx(folder / "web", addresses, extra=by_address) as (port, _),
        database(folder / "db") as (client, uri),
    ):
        web = planted_web([f"http://{address}:{port}" for address in addresses], 10, 50)
        for address, site in zip(addresses, web.values(), strict=True):
            site.write(folder / "web" / address)
        programs = {text for site in web.values() for text in site.programs}
        budget = sum(len(site.resources) for site in web.values()) // 5
        for number, (delay, way) in enumerate(product((0, 0.25), ("best", "breadth"))):
            arguments = {"seeds": " ".join(web), "delay": delay, "order": way, "pages": budget}
            name = f"crawl{number}"
            run = measure(
                crawl_command(
                    "harvest", {"MONGO_URI": uri}, profile="xquery", crawl=name, **arguments
                )
            )
            found = len(programs & valid_texts(client[name].documents).keys())
            print(
                f"  delay {delay}, order={way}: {found} of {len(programs)} programs "
                f"in {budget:,} requests and {run.seconds:.1f} s",
                flush=True,
            )


CASES = [quality, order, focus, cost]
