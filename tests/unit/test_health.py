"""Host health, with time as an argument."""

from crawlproj.politeness.health import Health
from crawlproj.runtime.refusals import FetchError, Trouble

REFUSED = FetchError("connection refused", Trouble.UNREACHABLE)


def rounds_until_hopeless(health, error, patience=None, seconds_apart=1):
    for number in range(1, 1000):
        now = number * seconds_apart
        health.strike(now, now)
        if health.is_hopeless(error, now, patience):
            return number


def test_requests_that_fail_together_are_one_round():
    health = Health()
    for now in (5, 6, 7):
        health.strike(began=1, now=now)
    health.answered(began=2)
    assert health.strikes == 1 and health.in_doubt
    health.answered(began=8)
    assert not health.in_doubt


def test_a_host_gets_rounds_or_its_patience_in_seconds():
    assert rounds_until_hopeless(Health(), REFUSED) == 3
    assert rounds_until_hopeless(Health(), FetchError("no files", Trouble.OURS)) == 6
    assert rounds_until_hopeless(Health(), FetchError("bad certificate", Trouble.FINAL), 600) == 1
    assert rounds_until_hopeless(Health(), REFUSED, 600, seconds_apart=10) == 61


def test_an_answer_restarts_the_wait():
    health = Health()
    health.strike(0, 0)
    health.is_hopeless(REFUSED, 0, 600)
    health.answered(500)
    assert not health.is_hopeless(REFUSED, 700, 600)


def test_new_addresses_are_forgiven_only_so_often():
    health = Health()
    for number in range(10):
        health.strike(number, number)
        health.unreachable_ips.add(f"192.0.2.{number}")
        health.forgive()
    assert health.strikes == 6


def test_a_host_that_slows_down_gets_a_gap():
    health = Health()
    assert {health.slowdown(0.1) for _ in range(10)} == {0}
    assert 1 < [health.slowdown(2.0) for _ in range(10)][-1] < 2
