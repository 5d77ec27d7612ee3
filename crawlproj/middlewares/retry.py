"""Answers a visit's failure: finds whether the URL or its host is at fault, and tries again."""

import asyncio
from time import monotonic
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlproj.fetch.handler import TIMED_OUT, TRUNCATED, header
from crawlproj.fetch.tickets import Purpose, Ticket, request_with
from crawlproj.frontier.window import Host, Visit, visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.middlewares.delay import asked_pause
from crawlproj.runtime.refusals import FetchError, Postponed, Refused, RobotsUnavailable, Trouble
from crawlproj.store.outcomes import CHALLENGED
from crawlproj.web.responses import PUSHBACK, REDIRECTS, is_challenge
from crawlproj.web.urls import key_of, resolve, split_credentials

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_BOUNCES = 3
# On a host that fails now and then, a few failures in a row may be chance.
_ATTEMPTS_AGAINST_CHANCE = 3
_MOST_CHALLENGES = 8
# The longest back-off, as a multiple of the first. A host that is down gets probed more often.
_LONGEST_BACKOFF = {Trouble.PUSHBACK: 32}
_USUAL_LONGEST_BACKOFF = 16


class RetryMiddleware(Middleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._asking: dict[Host, asyncio.Task[bool]] = {}

    def process_request(self, request: Request) -> None:
        if (visit := visit_of(request)) and (verdict := visit.host.health.given_up):
            raise FetchError(verdict.reason, Trouble.FINAL, inconclusive=verdict.inconclusive)

    async def process_response(self, request: Request, response: Response) -> Response:
        if (visit := visit_of(request)) is None:
            return response
        visit.end_transfer()
        status, host = response.status, visit.host
        firewall = header(response, b"Cf-Mitigated") or header(response, b"X-Amzn-Waf-Action")
        if is_challenge(status, firewall, response.body):
            response.flags.append(CHALLENGED)
        if status in PUSHBACK:
            await self._pushed_back(visit, response)
        elif request.method == "HEAD" and status >= 400:
            visit.entry.attempts += 1  # many servers refuse HEAD alone, with any status
            raise Postponed
        elif status in PASSING_STATUSES:
            await self._failed(visit, FetchError(f"the host answers {status}", Trouble.BROKEN))
        elif TRUNCATED in response.flags or TIMED_OUT in response.flags:
            await self._failed(visit, FetchError("the host cuts its answers short", Trouble.BROKEN))
        else:
            host.health.answered(visit.began)
            host.health.has_lapsed |= visit.entry.has_failed
            latency = request.meta.get("download_latency", 0.0)
            host.clock.set_gap(slowdown=host.health.slowdown(latency))
            if status in (200, 304) and not visit.is_write and not visit.entry.is_sitemap:
                host.health.witness = request.url
            elif status in REDIRECTS:
                self._follow_in_place(visit, response)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        if (visit := visit_of(request)) is None or not isinstance(exception, FetchError):
            return
        visit.end_transfer()
        self.process_request(request)  # the host may have been given up meanwhile
        is_hosts = exception.trouble in (Trouble.UNREACHABLE, Trouble.OURS)
        if is_hosts or isinstance(exception, RobotsUnavailable):
            visit.host.health.strike(visit.began, monotonic())
            raise self._wait_for_host(visit, exception)
        if exception.trouble is not Trouble.FINAL:
            await self._failed(visit, exception)

    async def _pushed_back(self, visit: Visit, response: Response) -> None:
        health, status = visit.host.health, response.status
        error = FetchError(f"the host answers {status}", Trouble.PUSHBACK)
        # A URL that alone keeps answering 503 is no reason to hold up the others again.
        is_known = status == 503 and visit.entry.attempts and not health.strikes
        if not is_known:
            self._pause(visit, error, asked_pause(response), health.strikes)
        if CHALLENGED in response.flags:
            health.strike(visit.began, monotonic())
            if health.strikes >= _MOST_CHALLENGES:
                reason = "the host answers with bot challenges"
                health.given_up = FetchError(reason, Trouble.FINAL, inconclusive=True)
            return
        try:
            await self._failed(visit, error, extra_attempts=2, strikes=not is_known)
        except FetchError:
            if status != 429:  # that is this URL's answer, however the rest of its host does
                raise

    async def _failed(
        self, visit: Visit, error: FetchError, *, extra_attempts: int = 0, strikes: bool = True
    ) -> None:
        """Returns only if the URL is at fault: its attempts are spent, and the host is up."""
        entry, health, retries = visit.entry, visit.host.health, self.config.retries
        entry.has_failed = True
        if health.has_lapsed:
            extra_attempts = max(extra_attempts, _ATTEMPTS_AGAINST_CHANCE)
        left = (retries and retries + extra_attempts) - entry.attempts
        if strikes:
            health.strike(visit.began, monotonic())
        # The witness is asked around the last attempt, so that no outage is taken for a verdict.
        if (left <= 1 or health.strikes > 1) and not await self._is_up(visit):
            if not strikes:
                health.strike(visit.began, monotonic())
            raise self._wait_for_host(visit, error)
        stats = self.crawler.stats
        if left <= 0:
            stats.inc_value("retry/max_reached")
            return
        stats.inc_value("retry/count")
        entry.attempts += 1
        raise Postponed(self.config.backoff_seconds * 2 ** min(entry.attempts - 1, retries - 1))

    async def _is_up(self, visit: Visit) -> bool:
        host = visit.host
        if host not in self._asking:
            task = self._asking[host] = asyncio.create_task(self._ask_witness(host))
            task.add_done_callback(lambda _: self._asking.pop(host).cancelled() or task.exception())
        return await asyncio.shield(self._asking[host])

    async def _ask_witness(self, host: Host) -> bool:
        ip, began = host.lane.address.ip, monotonic()
        ticket = Ticket(Purpose.PROBE, ip, ip, body_limit=lambda *_: 0)
        request = request_with(ticket, host.health.witness or f"{host.origin}/robots.txt")
        try:
            is_up = (
                await self.crawler.engine.download_async(request)
            ).status not in PASSING_STATUSES
        except Refused:  # there is no URL to ask, so each must speak for itself
            is_up = True
        except IgnoreRequest:
            is_up = False
        except RuntimeError:  # Scrapy's, once it is closing
            raise Postponed from None
        if is_up:
            host.health.answered(began)
        return is_up

    def _wait_for_host(self, visit: Visit, error: FetchError) -> Postponed | FetchError:
        """The host failed and not this URL, which therefore keeps its attempts."""
        host, health = visit.host, visit.host.health
        visit.entry.attempts = 0
        has_served = health.witness is not None
        patience = self.config.host_wait_seconds if has_served and not visit.check_only else None
        if not health.is_hopeless(error, monotonic(), patience):
            self._pause(visit, error, None, health.strikes - 1)
            if error.trouble in (Trouble.UNREACHABLE, Trouble.OURS):
                self.frontier.doubt_address(host)
            return Postponed()
        if patience and host.is_seeded and not host.was_shelved:
            self.frontier.shelve(host, error.reason)
            return Postponed()
        # That nothing is there is evidence only if nothing ever was, and nobody said that it is.
        is_absent = error.trouble is Trouble.UNREACHABLE and not (has_served or host.is_seeded)
        inconclusive = error.inconclusive or not (is_absent or error.trouble is Trouble.FINAL)
        health.given_up = FetchError(error.reason, Trouble.FINAL, inconclusive=inconclusive)
        return FetchError(error.reason, Trouble.FINAL, inconclusive=inconclusive)

    def _pause(self, visit: Visit, error: FetchError, asked: float | None, rounds: int) -> None:
        """Pause the host, for as long as it asked or else for longer with each failure."""
        factor = min(
            2 ** min(rounds, 16), _LONGEST_BACKOFF.get(error.trouble, _USUAL_LONGEST_BACKOFF)
        )
        pause = min(self.config.max_pause_seconds, asked or self.config.backoff_seconds * factor)
        address, clock, until = visit.turn.address, visit.host.clock, monotonic() + pause
        clock.pause(until)
        if error.trouble is Trouble.PUSHBACK:
            # Two hosts that push back at once point to the machine that they share.
            if address.last_pushback and address.last_pushback[0] is not clock:
                address.pause(min(until, address.last_pushback[1]))
            address.last_pushback = clock, until

    def _follow_in_place(self, visit: Visit, response: Response) -> None:
        """A redirect to the same key, as for setting a cookie or a session id, is one page."""
        entry, location = visit.entry, header(response, b"Location")
        target = location and resolve(location, response.url)
        is_same = target and key_of(target, ignored=self.options.ignore_params) == entry.url
        if target and is_same and entry.attempts < _BOUNCES:
            entry.attempts += 1
            entry.wire_url = split_credentials(target)[0]
            raise Postponed
