"""The crawl's scope. Its roots are in MongoDB, since there may be millions, behind a cache."""

from collections.abc import Iterable

from crawlproj.config.options import Options
from crawlproj.store.hosts import HostsTable
from crawlproj.web.scope import UrlFilter, site_of
from crawlproj.web.urls import extension_of, folder_of, host_of, origin_of, path_and_query

_SITES_KEPT = 50_000
Roots = dict[str, tuple[str, set[str]]]


class Scope:
    def __init__(self, options: Options, hosts: HostsTable) -> None:
        self._kind = options.scope
        self._hosts = hosts
        self._filter = UrlFilter(
            options.allow, options.deny, options.extensions, options.deny_extensions
        )
        self._folders: dict[str, frozenset[str]] = {}  # by site; empty for one out of scope
        self._adopted: Roots = {}

    def verdict(self, url: str) -> bool | None:
        """Whether a URL is in scope, or None until its site is loaded."""
        return self._filter.passes(url) and self._is_under_a_root(url)

    def _is_under_a_root(self, url: str) -> bool | None:
        if self._kind == "web":
            return True
        folders = self._folders.get(site_of(origin_of(url), self._kind))
        if folders is None:
            return None
        if not folders or "/" in folders:
            return bool(folders)
        path = folder_of(url)
        return any(path[: end + 1] in folders for end, letter in enumerate(path) if letter == "/")

    async def load(self, urls: Iterable[str]) -> None:
        if self._kind == "web":
            return
        if len(self._folders) > _SITES_KEPT:
            self._folders.clear()
        sites = {site_of(origin_of(url), self._kind) for url in urls} - self._folders.keys()
        if sites:
            found: dict[str, set[str]] = {site: set() for site in sites}
            roots = list(self._adopted.values())
            roots += [(row["site"], row["folders"]) for row in await self._hosts.roots(sites)]
            for site, folders in [*roots, *self._adopted.values()]:
                found.get(site, set()).update(folders)
            self._folders.update((site, frozenset(folders)) for site, folders in found.items())

    async def contains(self, url: str) -> bool:
        while (verdict := self.verdict(url)) is None:
            await self.load([url])
        return verdict

    async def outside(self, urls: list[str]) -> list[str]:
        """Those that no seed brings in, whatever the filters say."""
        while None in (verdicts := [self._is_under_a_root(url) for url in urls]):
            await self.load(urls)
        return [url for url, inside in zip(urls, verdicts, strict=True) if not inside]

    def denies(self, url: str) -> bool:
        return bool(self._filter.deny and self._filter.deny.search(url))

    def refresh(self, origin: str) -> None:
        """Read a site's roots again, as another worker may have added to them."""
        self._folders.pop(site_of(origin, self._kind), None)

    async def is_seed_host(self, origin: str) -> bool:
        host = host_of(origin).removeprefix("www.")
        return await self._hosts.any_seeded(
            f"{scheme}://{www}{host}" for scheme in ("http", "https") for www in ("", "www.")
        )

    def add_root(self, roots: Roots, url: str, *, answered: bool = False) -> None:
        origin = origin_of(url)
        folders = roots.setdefault(origin, (site_of(origin, self._kind), set()))[1]
        if self._kind != "prefix":
            folders.add("/")
        # Until /docs has answered, it may be a page in / or on its way to /docs/.
        elif answered or extension_of(url) or path_and_query(url)[0].endswith("/"):
            folders.add(folder_of(url))

    def adopt(self, url: str, *, redirected: bool) -> None:
        """Bring in a seed's page, but no host that its redirects only pass through."""
        if self._kind == "prefix" or redirected:
            self.add_root(self._adopted, url, answered=True)
            self.refresh(origin_of(url))

    async def write(self) -> None:
        if roots := {
            origin: (site, set(folders)) for origin, (site, folders) in self._adopted.items()
        }:
            await self._hosts.add_roots(roots, seeded=False)
            self._adopted = {
                origin: root for origin, root in self._adopted.items() if root != roots.get(origin)
            }
