"""Lends the crawl's cookies to a tab, and takes back what the page made of them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from crawlproj.web.cookies import Cookie, Key

if TYPE_CHECKING:
    from crawlproj.browser.tab import Tab
    from crawlproj.fetch.access import Access


@dataclass
class Loan:
    lent: list[Cookie]
    held: dict[Key, Cookie]  # the same as the browser has them, which may refuse or round some


# Most pages leave their cookies alone, and the tab is then ready for the next.
_untouched: WeakKeyDictionary[Tab, Loan] = WeakKeyDictionary()


async def lend_cookies(access: Access, tab: Tab, url: str) -> Loan:
    cookies = access.cookies_for_page(url)
    if (loan := _untouched.pop(tab, None)) and loan.lent == cookies:
        return loan
    # Bytes that are no UTF-8 cannot be put into the browser.
    await tab.replace_cookies([each.for_browser() for each in cookies if each.pair.isprintable()])
    return Loan(cookies, await _cookies_of(tab) if cookies else {})


async def take_cookies_back(access: Access, tab: Tab, loan: Loan) -> bool:
    """Only changes count, as other pages may have changed the jar. True if a cookie is new."""
    held = await _cookies_of(tab)
    if held == loan.held:
        _untouched[tab] = loan
        return False
    deleted = (cookie._replace(expires=0) for key, cookie in loan.held.items() if key not in held)
    changed = (cookie for key, cookie in held.items() if cookie != loan.held.get(key))
    access.keep_cookies([*deleted, *changed])
    return not held.keys() <= loan.held.keys()


async def _cookies_of(tab: Tab) -> dict[Key, Cookie]:
    return {cookie.key: cookie for cookie in map(Cookie.from_browser, await tab.cookies())}
