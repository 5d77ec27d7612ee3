"""A window and an intake in memory, with time as an argument."""

from types import SimpleNamespace

from crawlproj.config.options import Options
from crawlproj.frontier.budget import Budget
from crawlproj.frontier.intake import new_entry
from crawlproj.frontier.window import Window
from crawlproj.politeness.clock import Address, HostClock
from crawlproj.store.entries import FOLLOWED, Lead


def lead(depth, *marks):
    return Lead(depth, frozenset({FOLLOWED, *marks}))


class Bench:
    def __init__(self, **arguments):
        self.options = Options.parse("links", "links", {"crawl": "x", "delay": 0, **arguments})
        clocks = SimpleNamespace(host=lambda origin: HostClock(), lessor=None)
        self.window = Window(clocks, self.options, Budget(None, None))
        self._addresses = {}

    def host(self, name, ip="192.0.2.1", urls=0):
        address = Address(ip, self.options.delay, self.options.connections)
        host = self.window.add_host(f"http://{name}", self._addresses.setdefault(ip, address))
        host.health.reached, host.horizon = True, float("inf")
        self.window.admit(
            host, [new_entry(f"{host.origin}/{n}", lead(n), "breadth") for n in range(urls)]
        )
        return host

    def take_all(self, now):
        return list(iter(lambda: self.window.take(now), None))


def urls(visits):
    return [visit.entry.url.removeprefix("http://") for visit in visits]
