"""The clocks, in a time that passes only when everything waits."""

import asyncio
import heapq
import random
from itertools import count, pairwise
from types import SimpleNamespace

import pytest

from crawlproj.politeness.clock import Address, HostClock, SubrequestTurn, Time, Turn
from crawlproj.runtime.refusals import Postponed
from tests.support.loops import run_apart


class World:
    def __init__(self, delay):
        self.now = 0.0
        self.address, self.host = Address("192.0.2.1", delay, 4), HostClock()
        self._sleepers, self._order = [], count()

    async def sleep(self, seconds):
        alarm = asyncio.get_running_loop().create_future()
        heapq.heappush(self._sleepers, (self.now + max(seconds, 1e-9), next(self._order), alarm))
        await alarm

    def turn(self, host=None, kind=Turn, lessor=None, patient=True):
        time = Time(lambda: self.now, self.sleep)
        return kind(self.address, host or self.host, lessor, patient=patient, time=time)

    async def send(self, turn, connecting=0.0):
        """As the client does it. Returns when the request was written."""
        await turn.wait_until_near()
        for right_of_way in (1.0, *[10.0] * 100):
            await turn.set_out(right_of_way)
            await self.sleep(connecting)
            if turn.claim():
                return round(self.now, 6)
            turn.yield_way()
        raise AssertionError("the request starves")

    def run(self, *sends):
        async def let_time_pass():
            done = asyncio.gather(*sends)
            while not done.done():
                for _ in range(5):
                    await asyncio.sleep(0)
                if self._sleepers:
                    self.now, _, alarm = heapq.heappop(self._sleepers)
                    alarm.set_result(None)
            return done.result()

        return run_apart(let_time_pass())


def test_requests_on_open_connections_go_at_the_full_rate():
    world = World(delay=1)
    assert world.run(*(world.send(world.turn()) for _ in range(4))) == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(20))
def test_the_gap_holds_however_long_connecting_takes(seed):
    chance = random.Random(seed)
    world = World(delay := chance.choice([0.01, 0.25, 2]))
    hosts, slow = [HostClock() for _ in range(3)], HostClock()
    slow.set_gap(crawl_delay=3)
    turns = [world.turn(chance.choice([*hosts, slow])) for _ in range(25)]
    world.run(*(world.send(turn, chance.choice([0, 0, 0.1, 0.6, 4])) for turn in turns))
    for gap, bound in ((delay, turns), (3, [turn for turn in turns if turn.host_clock is slow])):
        times = sorted(turn.sent_at for turn in bound)
        assert all(later - earlier >= gap - 1e-9 for earlier, later in pairwise(times))


def test_a_host_that_does_not_connect_holds_its_neighbours_for_a_second():
    world = World(delay=0.25)
    stuck, neighbour = world.turn(HostClock()), world.turn()
    assert world.run(world.send(stuck, 9), world.send(neighbour)) == [9, 1]


def test_a_crawl_delay_holds_back_its_own_host_only():
    world, other = World(delay=1), HostClock()
    world.host.set_gap(crawl_delay=10)
    turns = world.turn(), world.turn(), world.turn(other)
    assert world.run(*map(world.send, turns)) == [0, 10, 1]


def test_a_pause_that_begins_while_connecting_is_kept():
    world = World(delay=0)

    async def push_back():
        await world.sleep(0.5)
        world.host.pause(30)

    assert world.run(world.send(world.turn(), 1), push_back())[0] == 31


def test_subrequests_go_at_once_and_the_next_page_makes_up_for_them():
    world = World(delay=1)
    parts = [world.send(world.turn(kind=SubrequestTurn)) for _ in range(3)]
    assert world.run(*parts) + world.run(world.send(world.turn())) == [0, 0, 0, 3]


def test_an_unused_reservation_goes_to_the_next_request():
    world = World(delay=1)
    first, unused, last = world.turn(), world.turn(), world.turn()
    assert (first.reserve(0), unused.reserve(0)) == (0, 1)
    unused.end()
    assert last.reserve(0) == 1


@pytest.mark.parametrize("obstacle", ["pause", "lease"])
def test_an_impatient_request_goes_back_rather_than_wait(obstacle):
    world = World(delay=0)
    world.host.pause(60 if obstacle == "pause" else 0)
    lessor = SimpleNamespace(may_send=lambda address: obstacle != "lease")
    with pytest.raises(Postponed):
        world.run(world.send(world.turn(lessor=lessor, patient=False)))
