"""How links become entries. The collections are stand-ins; the crawls in e2e use real ones."""

import random

from scrapy.utils.defer import deferred_f_from_coro_f

from crawlproj.frontier.intake import Intake
from crawlproj.frontier.scope import Scope
from crawlproj.store.entries import IN_SITEMAP, TRUSTED, via
from tests.support.windows import Bench, lead, urls


class Tables:
    def __init__(self):
        self.leads, self.announced, self.looked_up = {}, set(), 0

    async def known(self, entries):
        self.looked_up += len(entries)
        return {entry.id: self.leads[entry.url] for entry in entries if entry.url in self.leads}

    async def add(self, new, existing):
        for entry in [*new, *existing]:
            self.leads[entry.url] = self.leads.get(entry.url, entry.lead).merged(entry.lead)

    async def announce_work(self, origins):
        self.announced |= origins


def set_up(**arguments):
    bench, tables = Bench(scope="web", **arguments), Tables()
    return (
        bench,
        tables,
        Intake(tables, tables, Scope(bench.options, tables), bench.window, "breadth"),
    )


@deferred_f_from_coro_f
async def test_a_new_link_enters_the_window_before_it_is_written_and_only_once():
    bench, tables, intake = set_up(deny="no")
    bench.host("a")
    for _ in range(2):
        intake.add(["http://a/1", "http://a/no", "http://b/1"], lead(1))
        await intake.check()
    assert (urls(bench.take_all(0)), tables.leads, tables.looked_up) == (["a/1"], {}, 2)
    assert await intake.write() == 2 and tables.announced == {"http://b"}


@deferred_f_from_coro_f
async def test_a_link_back_to_a_trusted_seed_is_no_new_lead():
    _, tables, intake = set_up()
    seed, back = lead(0, TRUSTED), lead(1, via("10.0.0.1"))
    intake.add(["http://a/", "http://b/"], seed)
    intake.add(["http://c/"], lead(0))
    intake.add(["http://a/", "http://c/"], back)
    intake.add(["http://b/"], lead(1, via("10.0.0.1"), IN_SITEMAP))
    await intake.write()
    assert tables.leads["http://a/"] == seed
    assert IN_SITEMAP in tables.leads["http://b/"].marks
    assert tables.leads["http://c/"] == lead(0, via("10.0.0.1"))


@deferred_f_from_coro_f
async def test_leads_merge_to_the_least_depth_and_all_marks_in_any_order():
    for seed in range(20):
        (_, tables, intake), rng = set_up(), random.Random(seed)
        leads = [lead(5), lead(2), lead(9, IN_SITEMAP), lead(3)]
        for each in rng.sample(leads, len(leads)):
            intake.add(["http://a/"], each)
            if step := rng.choice([None, intake.check, intake.write]):
                await step()
        await intake.write()
        assert tables.leads == {"http://a/": lead(2, IN_SITEMAP)}
