"""The checks of the audit. To add one, write a function under `@check`.

Its name is the check's, and its docstring tells the site's owner what to do. It gets each page of
the kind that `on` picks, and returns a false value, a detail, or details by the other URL that each
is about. Within a severity, answers keep the order of this file.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from crawlproj.analysis.surroundings import Surroundings, is_indexable, is_read
from crawlproj.store.connection import Document
from crawlproj.store.outcomes import BROKEN, OK, REDIRECT

SEVERITIES = ERROR, WARNING, NOTICE = "error", "warning", "notice"
SLOW_SECONDS = 2
DEEP_CLICKS = 4
THIN_WORDS = 50

Finding = str | Mapping[str, str] | bool | None
Find = Callable[[Document, Surroundings], Finding]


class Check(NamedTuple):
    name: str
    severity: str
    title: str
    advice: str
    applies_to: Callable[[Document], bool]
    find: Find


CHECKS: dict[str, Check] = {}


def check(severity: str, title: str, *, on: Callable[[Document], bool]) -> Callable[[Find], Find]:
    def register(find: Find) -> Find:
        advice = " ".join((find.__doc__ or "").split())
        CHECKS[find.__name__] = Check(find.__name__, severity, title, advice, on, find)
        return find

    return register


def _is_ok(page: Document) -> bool:
    return bool(page["outcome"] == OK)


def _is_in_sitemap(page: Document) -> bool:
    return bool(page["in_sitemap"])


def _is_read_and_indexable(page: Document) -> bool:
    return is_read(page) and is_indexable(page)


def _fault(page: Document) -> str:
    if page["outcome"] == REDIRECT:
        return f"redirects to {page['redirect_to']}"
    return f"fails: {page['error']}" if page["error"] else f"answers {page['status']}"


def _names(translation: Document, url: str, site: Surroundings) -> bool:
    named = [other["url"] for other in translation["hreflang"] or ()]
    if url == translation["url"] or url in named:
        return True
    return any(end and end["url"] == url for end in map(site.end_of, named))


@check(ERROR, "Error pages that claim success", on=_is_ok)
def soft_404(page: Document, _: Surroundings) -> Finding:
    """Restore the page, or have the server answer 404 and remove the links to it."""
    return page["soft_404"] and "looks like the site's answer to a URL that cannot exist"


@check(ERROR, "Insecure content on secure pages", on=_is_ok)
def mixed_content(page: Document, _: Surroundings) -> Finding:
    """Load it over https, since browsers block or rewrite what a secure page loads over http."""
    return {url: f"loads {url}" for url in page["mixed_content"] or ()}


@check(ERROR, "Canonical URLs that do not work", on=_is_ok)
def canonical_broken(page: Document, site: Surroundings) -> Finding:
    """Name a working page as the canonical one, or search engines may list neither."""
    target = site.end_of(page["canonical"])
    if target and target["outcome"] == BROKEN:
        return {
            page["canonical"]: f"its canonical URL leads to {target['url']}, which {_fault(target)}"
        }
    return None


@check(ERROR, "Broken pages in the sitemap", on=_is_in_sitemap)
def error_in_sitemap(page: Document, _: Surroundings) -> Finding:
    """Restore the page, or take it out of the sitemap."""
    return page["outcome"] == BROKEN and _fault(page)


@check(ERROR, "Pages without a title", on=is_indexable)
def title_missing(page: Document, _: Surroundings) -> Finding:
    """Give the page a title, which tabs, bookmarks and search results show."""
    return not page["title"] and "has no title"


@check(WARNING, "Hidden pages in the sitemap", on=_is_in_sitemap)
def noindex_in_sitemap(page: Document, _: Surroundings) -> Finding:
    """Remove noindex if the page should be found, and otherwise take it out of the sitemap."""
    return _is_ok(page) and page["noindex"] and "is in a sitemap, but says noindex"


@check(WARNING, "Redirects in the sitemap", on=_is_in_sitemap)
def redirect_in_sitemap(page: Document, _: Surroundings) -> Finding:
    """List the final URL in the sitemap instead."""
    return page["outcome"] == REDIRECT and _fault(page)


@check(WARNING, "Canonical URLs that point onward", on=_is_ok)
def canonical_chain(page: Document, site: Surroundings) -> Finding:
    """Name the final page as the canonical one, since search engines may not follow a chain."""
    url = page["canonical"]
    target, end = site.page(url), site.end_of(url)
    if url == page["url"] or not target or (end and end["outcome"] == BROKEN):
        return None
    if target["outcome"] == REDIRECT:
        return {url: f"its canonical URL {url} {_fault(target)}"}
    if _is_ok(target) and target["canonical"] not in (None, url):
        return {url: f"its canonical URL {url} names {target['canonical']} in turn"}
    return None


@check(WARNING, "Translations that do not link back", on=is_indexable)
def hreflang_unreturned(page: Document, site: Surroundings) -> Finding:
    """Have each translation name this page in its hreflang links too, or search engines ignore
    the pair."""
    found = {}
    for other in page["hreflang"] or ():
        if target := site.end_of(other["url"]):
            version = f"its {other['lang']} version {other['url']}"
            if target["outcome"] == BROKEN:
                found[other["url"]] = f"{version} {_fault(target)}"
            elif is_read(target) and not _names(target, page["url"], site):
                found[other["url"]] = f"{version} does not name this page"
    return found


@check(WARNING, "Pages that share a title", on=is_indexable)
def title_duplicate(page: Document, site: Surroundings) -> Finding:
    """Give each page a title of its own, or name one of them as canonical if they are the same."""
    count = site.pages_titled(page["title"])
    return count > 1 and f'{count:,} pages have the title "{page["title"]}"'


@check(WARNING, "Pages without a main heading", on=_is_read_and_indexable)
def h1_missing(page: Document, _: Surroundings) -> Finding:
    """Start the content with an h1 heading, by which screen readers find it."""
    return not page["h1"] and "has no h1"


@check(WARNING, "Images without a description", on=is_read)
def alt_missing(page: Document, _: Surroundings) -> Finding:
    """Describe each image in its alt attribute, or leave that empty for mere decoration."""
    images = page["images_without_alt"]
    return images and f"no alt on {', '.join(images[:3])}{' and more' * (len(images) > 3)}"


@check(WARNING, "Slow pages", on=is_read)
def slow(page: Document, _: Surroundings) -> Finding:
    """Cache the page or make it smaller, since visitors leave while they wait."""
    return (page["seconds"] or 0) > SLOW_SECONDS and f"took {page['seconds']:.1f} s"


@check(NOTICE, "Links to redirects", on=_is_ok)
def link_to_redirect(page: Document, site: Surroundings) -> Finding:
    """Link straight to the final URL, unless the redirect is meant to change."""
    return {
        hop["url"]: f"links to {hop['url']}, which redirects ({hop['status']}) to {final}"
        for hop, final in site.redirects_linked_from(page)
    }


@check(NOTICE, "Pages without a description", on=_is_read_and_indexable)
def description_missing(page: Document, _: Surroundings) -> Finding:
    """Add a meta description of a sentence or two, which search results show under the title."""
    return not page["description"] and "has no meta description"


@check(NOTICE, "Pages that are hard to reach", on=is_indexable)
def deep(page: Document, _: Surroundings) -> Finding:
    """Link to the page from one that is nearer to the home page."""
    return (page["depth"] or 0) > DEEP_CLICKS and f"is {page['depth']} clicks from a seed"


@check(NOTICE, "Pages with little text", on=_is_read_and_indexable)
def thin(page: Document, _: Surroundings) -> Finding:
    """Add content, merge the page with another, or mark it noindex."""
    return page["words"] < THIN_WORDS and f"words of main content: {page['words']}"
