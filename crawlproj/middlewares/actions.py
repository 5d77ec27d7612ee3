"""Keeps the crawl from changing the site, and lists each write that was sent or held back."""

from functools import cached_property
from typing import TYPE_CHECKING

from scrapy import Request

from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.frontier.window import Visit
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import Refused
from crawlproj.store.entries import IN_SITEMAP, SEED, signs_in
from crawlproj.store.writes import Write
from crawlproj.web.actions import LISTED, rule_against, url_signs
from crawlproj.web.urls import hostname_of, key_of

if TYPE_CHECKING:
    from collections.abc import Collection

_LOGIN_HEADERS = ("authorization", "cookie")


class ActionMiddleware(Middleware):
    """The browser's relay judges a page's requests, and asks this whether they may pass."""

    def process_request(self, request: Request) -> None:
        ticket = ticket_of(request)
        if isinstance(ticket, Visit):
            lead = ticket.entry.lead
            if SEED in lead.marks and not lead.hops:
                return
            signs = url_signs(ticket.entry.url) | signs_in(lead.marks)
            rule = self._rule(request, signs | {LISTED} if IN_SITEMAP in lead.marks else signs)
            ticket.is_write = rule is not None
        elif ticket.purpose is not Purpose.OWN or ticket.is_seed:
            return
        elif request.method in ("GET", "HEAD"):
            rule = self._rule(request, url_signs(request.url))
        else:
            rule = f"the method is {request.method}"
        # A link that is held back is listed by its page, which later evidence may yet replace.
        is_link = isinstance(ticket, Visit)
        if rule and self.holds_back(request.method, request.url, rule, unlisted=is_link):
            raise Refused("action", rule=rule)

    def _rule(self, request: Request, signs: Collection[str]) -> str | None:
        return rule_against(signs, logged_in=self.is_logged_in(request.url)) if signs else None

    def is_permitted(self, url: str) -> bool:
        permit = self.options.permit
        return self.options.writes == "allow" or bool(permit and permit.search(url))

    def holds_back(self, method: str, url: str, rule: str, *, unlisted: bool = False) -> bool:
        """Decide on a write, and list it."""
        sent = self.is_permitted(url)
        if sent or not unlisted:
            self.list_write(method, url, rule, sent=sent)
        return not sent

    def list_write(self, method: str, url: str, rule: str, *, sent: bool) -> None:
        if not self.run.is_one_off:
            self.frontier.journal.note_write(Write(method, key_of(url)[:1000], sent, rule))

    def is_logged_in(self, url: str) -> bool:
        """By host name, since a site's own cookies do not keep to a scheme or a port."""
        return self._logins is None or (bool(self._logins) and hostname_of(url) in self._logins)

    @cached_property
    def _logins(self) -> set[str] | None:
        """The hosts that get a credential. None stands for any."""
        config, seeds = self.config, self.options.seeds
        headers = self.crawler.settings["DEFAULT_REQUEST_HEADERS"]
        if any(name.lower() in _LOGIN_HEADERS and headers[name] for name in headers):
            return None
        has_tokens = config.seed_tokens or (seeds and seeds.tokens)
        if self.options.storage_state or has_tokens:
            return None
        origins = {*(config.logins or ()), *(seeds.credentials if seeds else ())}
        if self.run.has_frontier and (config.auth or config.headers or config.cookies):
            origins.add(config.auth_origin or self.frontier.first_seed)
        return {hostname_of(origin) for origin in origins}
