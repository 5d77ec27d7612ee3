"""Answers failure and pressure: pauses hosts, retries with back-off, and gives up in time."""

from time import monotonic

from scrapy import Request
from scrapy.http import Response

from crawlproj.fetch.handler import TIMED_OUT, TRUNCATED, header
from crawlproj.fetch.tickets import Purpose, ticket_of, turn_of
from crawlproj.frontier.window import Visit, visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import FetchError, Postponed, RobotsUnavailable, Trouble
from crawlproj.web.responses import PUSHBACK, REDIRECTS, is_challenge, retry_after
from crawlproj.web.urls import key_of, resolve, split_credentials

CHALLENGED = "challenged"
PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_BOUNCES = 3


class RetryMiddleware(Middleware):
    """Every visit leaves the downloader through here, with a response or an exception."""

    def process_request(self, request: Request) -> None:
        if (visit := visit_of(request)) and (verdict := visit.host.health.given_up):
            raise FetchError(verdict.reason, Trouble.FINAL, skipped=verdict.skipped)

    def process_response(self, request: Request, response: Response) -> Response:
        visit = visit_of(request)
        if visit is None:
            if response.status in PUSHBACK and ticket_of(request).purpose is not Purpose.ROBOTS:
                pause = min(
                    self.config.max_pause_seconds,
                    asked_pause(response) or self.config.backoff_seconds,
                )
                turn_of(request).host_clock.pause(monotonic() + pause)
            return response
        self.worker.window.end_transfer(visit)
        status, host = response.status, visit.host
        firewall = header(response, b"Cf-Mitigated") or header(response, b"X-Amzn-Waf-Action")
        if is_challenge(status, firewall, response.body):
            response.flags.append(CHALLENGED)
        if status in PUSHBACK:
            asked = asked_pause(response)
            pause = self._hold_back(
                visit, FetchError(f"the host keeps answering {status}", Trouble.PUSHBACK), asked
            )
            self._pause_address_if_shared(visit, pause)
            if CHALLENGED not in response.flags:
                self._retry(visit, extra_attempts=2, after=pause)
            return response
        host.health.answered(visit.began)
        host.clock.set_gap(slowdown=host.health.slowdown(request.meta.get("download_latency", 0.0)))
        if request.method == "HEAD" and status >= 400:
            visit.entry.attempts += 1  # many servers refuse HEAD alone, with any status
            self.worker.window.put_back(visit)
            raise Postponed
        if status in REDIRECTS:
            self._follow_in_place(visit, response)
        elif (
            status in PASSING_STATUSES or TRUNCATED in response.flags or TIMED_OUT in response.flags
        ):
            self._retry(visit)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        visit = visit_of(request)
        if visit is None:
            return
        visit.turn.give_back()
        self.worker.window.end_transfer(visit)
        if isinstance(exception, Postponed):
            self.worker.window.put_back(visit)
        elif isinstance(exception, FetchError) and not visit.host.health.given_up:
            self._recover(visit, exception)

    def _recover(self, visit: Visit, error: FetchError) -> None:
        health = visit.host.health
        if isinstance(error, RobotsUnavailable) or error.trouble is Trouble.UNREACHABLE:
            # The host failed, not this URL, which therefore keeps its attempts.
            self._hold_back(visit, error, getattr(error, "retry_after", None))
            if error.trouble is Trouble.UNREACHABLE and not health.given_up:
                self.worker.assigner.doubt_address(visit.host)
            if not health.given_up:
                self.worker.window.put_back(visit)
                raise Postponed
        elif error.trouble is Trouble.TIMEOUT:
            self._retry(visit, after=self._hold_back(visit, error))
        elif error.trouble is Trouble.BROKEN:
            self._retry(visit)

    def _hold_back(self, visit: Visit, error: FetchError, asked: float | None = None) -> float:
        """Pause the host, for as long as it asked or else for longer with each failure."""
        health, longest = visit.host.health, self.config.max_pause_seconds
        pause = min(longest, asked or self.config.backoff_seconds * 2**health.strikes)
        health.strike(error, visit.began, pause, longest)
        if asked or not health.given_up:
            visit.host.clock.pause(monotonic() + pause)
        return pause

    def _pause_address_if_shared(self, visit: Visit, pause: float) -> None:
        """Two hosts that push back at once point to the machine that they share."""
        address, host_clock, until = visit.turn.address, visit.turn.host_clock, monotonic() + pause
        if address.last_pushback and address.last_pushback[0] is not host_clock:
            address.pause(min(until, address.last_pushback[1]))
        address.last_pushback = host_clock, until

    def _retry(self, visit: Visit, *, extra_attempts: int = 0, after: float = 0.0) -> None:
        """Try again later, if attempts are left. The host's other URLs go first."""
        entry, retries = visit.entry, self.config.retries
        if retries and entry.attempts < retries + extra_attempts and not visit.host.health.given_up:
            backoff = 0.1 if after else self.config.backoff_seconds * 2**entry.attempts
            entry.attempts += 1
            self.worker.window.put_back(visit, after + backoff)
            raise Postponed

    def _follow_in_place(self, visit: Visit, response: Response) -> None:
        """A redirect to the same key, as for setting a cookie or a session id, is one page."""
        entry = visit.entry
        target = resolve(header(response, b"Location") or "", response.url)
        if (
            target
            and key_of(target) == entry.url
            and entry.attempts < _BOUNCES
            and header(response, b"Location")
        ):
            entry.attempts += 1
            entry.wire_url = split_credentials(target)[0]
            self.worker.window.put_back(visit)
            raise Postponed


def asked_pause(response: Response) -> float | None:
    return retry_after(header(response, b"Retry-After") or "", header(response, b"Date"))
