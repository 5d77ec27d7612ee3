"""Which request is due when."""

from crawlproj.frontier.intake import new_entry
from crawlproj.politeness.clock import HEAD_START
from tests.support.windows import Bench, lead, urls


def test_hosts_of_one_address_share_its_delay_and_take_turns():
    bench = Bench(delay=2)
    bench.host("a", urls=2), bench.host("b", urls=2), bench.host("c", "192.0.2.2", urls=1)
    assert urls(bench.take_all(100)) == ["a/0", "c/0"]
    assert bench.window.next_due() == 102 - HEAD_START and not bench.take_all(101)
    (visit,) = bench.take_all(102 - HEAD_START)
    assert (urls([visit]), visit.turn.start) == (["b/0"], 102)


def test_connections_are_a_limit_and_an_ended_transfer_frees_one():
    bench = Bench(connections=2)
    bench.host("a", urls=5)
    first, _ = bench.take_all(0)
    first.end_transfer(), first.end_transfer()
    assert urls(bench.take_all(0)) == ["a/2"]


def test_a_paused_or_doubted_host_holds_no_slot_of_another():
    bench = Bench(connections=6)
    paused, doubted, _ = (bench.host(name, urls=5) for name in "abc")
    paused.clock.pause(60)
    doubted.health.strike(0, 0)
    assert sorted(urls(bench.take_all(1))) == ["b/0", "c/0", "c/1"]
    assert urls(bench.take_all(60)) == ["a/0", "a/1"]


def test_a_visit_that_is_put_back_returns_first_once_its_time_has_come():
    bench = Bench(connections=1)
    bench.host("a", urls=3)
    (visit,) = bench.take_all(0)
    visit.end_transfer()
    bench.window.put_back(visit, not_before=5)
    (other,) = bench.take_all(4)
    other.end_transfer()
    assert urls([other, *bench.take_all(5)]) == ["a/1", "a/0"] and bench.window.under_way == 2


def test_what_does_not_fit_stays_behind_the_horizon():
    bench = Bench()
    host = bench.host("a", urls=3 * bench.window.share)
    assert bench.window.queued == len(host.held) == host.horizon == bench.window.share
    bench.window.offer(host, new_entry("http://a/late", lead(host.horizon), "breadth"))
    bench.window.offer(host, new_entry("http://a/early", lead(0), "breadth"))
    assert urls(bench.take_all(0))[:2] == ["a/0", "a/early"] and len(host.held) == host.horizon + 1
