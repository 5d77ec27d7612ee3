"""Generated sites that know their own graph."""

import random
from collections import deque
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


@cache
def _prose(seed: int) -> str:
    rng = random.Random(seed)
    words = ("".join(rng.choices(_SYLLABLES, k=rng.randint(1, 4))) for _ in range(200_000))
    return " ".join(words)


@dataclass(frozen=True)
class Site:
    """Every page has the shared links of a menu, and its own links amid running text."""

    pages: int
    seed: int = 1
    shared_links: int = 20
    own_links: int = 40
    page_bytes: int = 22_000
    mirrors: tuple[str, ...] = ()  # origins that serve this site; each page links to one of them

    def path(self, page: int) -> str:
        return f"/section-{page % 50}/page-{page}.html" if page else "/"

    @cached_property
    def targets(self) -> list[list[int]]:
        """The pages that each page links to, in document order, with repeats."""
        rng = random.Random(self.seed)
        own: list[list[int]] = [[] for _ in range(self.pages)]
        for page in range(1, self.pages):  # a tree first, so that every page can be reached
            parent = rng.randrange(page) if self.own_links > 1 else page - 1
            while len(own[parent]) >= self.own_links:
                parent += 1
            own[parent].append(page)
        for links in own:
            links += (rng.randrange(self.pages) for _ in range(self.own_links - len(links)))
            rng.shuffle(links)
        menu = list(range(min(self.shared_links, self.pages)))
        return [menu + links for links in own]

    def graph(self, origin: str) -> dict[str, list[str]]:
        return {
            origin + self.path(page): list(
                dict.fromkeys([*(origin + self.path(t) for t in targets), *self._abroad(page)])
            )
            for page, targets in enumerate(self.targets)
        }

    def graph_of_mirrors(self) -> dict[str, list[str]]:
        return {url: links for origin in self.mirrors for url, links in self.graph(origin).items()}

    def _abroad(self, page: int) -> list[str]:
        return [self.mirrors[page % len(self.mirrors)] + self.path(page)] if self.mirrors else []

    def depths(self, origin: str) -> dict[str, int]:
        depths, queue = {0: 0}, deque([0])
        while queue:
            page = queue.popleft()
            for target in self.targets[page]:
                if target not in depths:
                    depths[target] = depths[page] + 1
                    queue.append(target)
        return {origin + self.path(page): depth for page, depth in depths.items()}

    def html(self, page: int) -> bytes:
        rng, prose = random.Random(f"{self.seed} {page}"), _prose(self.seed)
        anchors = [f'<a href="{self.path(t)}">Page {t}</a>' for t in self.targets[page]]
        split = len(anchors) - self.own_links
        menu = "".join(f"<li>{anchor}</li>" for anchor in anchors[:split])
        length = max(0, (self.page_bytes - sum(map(len, anchors))) // max(1, self.own_links) - 16)
        starts = (rng.randrange(len(prose) - length) for _ in anchors[split:])
        body = "\n".join(
            f"<p>{prose[start : start + length]} {anchor}</p>"
            for start, anchor in zip(starts, anchors[split:], strict=True)
        )
        body += "".join(f'<a href="{url}">Mirror</a>' for url in self._abroad(page))
        return (
            f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>Page {page}'
            f"</title></head>\n<body><nav><ul>{menu}</ul></nav>\n<main>{body}</main></body></html>"
        ).encode()

    def write(self, folder: Path) -> Path:
        for page in range(self.pages):
            file = folder / (self.path(page)[1:] or "index.html")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self.html(page))
        return folder
