"""Duplicates and changes, as real crawls find them."""

import random
from itertools import accumulate

import pytest

from tests.support.apps import data, page
from tests.support.servers import Reply, html
from tests.support.stored import ask

MENU_WORDS, SMALL_PRINT_SENTENCES = 300, 20
TEMPLATES = {
    "bare": "{article}",
    "semantic": "<nav>{menu}</nav><main>{article}</main><footer>{small_print}</footer>",
    "divs": "<div>{menu}</div><div>{article}</div><div>{small_print}</div>",
}


class Writer:
    """Prose with the word frequencies of a natural language."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        letters = "eeettaaooiinnsshrdlcumwfgypb"
        words = {"".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(5000)}
        self._words = sorted(words, key=lambda word: (len(word), word))
        self._weights = list(accumulate(1 / rank for rank in range(3, len(words) + 3)))

    def words(self, count):
        return self.rng.choices(self._words, cum_weights=self._weights, k=count)

    def sentences(self, count):
        return [" ".join(self.words(self.rng.randint(10, 22))) + "." for _ in range(count)]


def articles(writer):
    """Articles of 200 to 600 words by path, and the groups that are nearly the same."""
    texts = {
        f"/story-{number}": ["4 March 2024", *writer.sentences(writer.rng.randint(13, 38))]
        for number in range(60)
    }
    edits = {
        "date": lambda text: ["17 June 2025", *text[1:]],
        "added": lambda text: [*text, *writer.sentences(1)],
        "replaced": lambda text: [*text[:5], *writer.sentences(1), *text[6:]],
        "words": lambda text: [f"Indeed {s}" if n in (2, 6, 9) else s for n, s in enumerate(text)],
    }
    groups = []
    for path, name in zip(list(texts), [*edits] * 4, strict=False):
        texts[f"{path}-{name}"] = edits[name](texts[path])
        groups.append([path, f"{path}-{name}"])
    daily = {f"/daily-{day}": [f"{day} May 2024", *texts["/story-59"][1:]] for day in range(1, 13)}
    return texts | daily, [*groups, sorted([*daily, "/story-59"])]


def dressed(texts, writer, template):
    menu = "".join(f'<a href="/">{word}</a>' for word in writer.words(MENU_WORDS))
    small_print = " ".join(writer.sentences(SMALL_PRINT_SENTENCES))
    return {
        path: template.format(menu=menu, small_print=small_print, article="<p>".join(text))
        for path, text in texts.items()
    }


def found(crawl, server):
    return sorted(
        (row["kind"], [each["url"].removeprefix(server.url) for each in row["pages"]])
        for row in ask(crawl, "duplicates")
    )


@pytest.mark.parametrize("template", TEMPLATES)
def test_edited_articles_are_near_and_a_shared_template_is_not(crawl, serve, template):
    writer = Writer(1)
    texts, groups = articles(writer)
    server = serve({"/": html(*texts), **dressed(texts, writer, TEMPLATES[template])})
    crawl(server.url)
    assert found(crawl, server) == sorted(("near", group) for group in groups)


def test_pages_of_one_shell_are_compared_by_what_they_show(crawl, serve):
    shell = page(
        "<p id=x>",
        "fetch('/api' + location.pathname).then(r => r.json()).then(t => $('x').append(t))",
    )
    shown = {"/a": "Apples", "/b": "Pears", "/copy": "Pears", "/failing": "Plums"}
    routes = {f"/api{path}": data(text) for path, text in shown.items()}
    server = serve({"/": html(*shown), **dict.fromkeys(shown, shell), **routes})
    crawl(server.url)
    assert found(crawl, server) == [("exact", ["/b", "/copy"])]
    server.routes.update({"/api/a": data("Quinces"), "/api/failing": Reply(status=500)})
    crawl(server.url)
    assert [(row["change"], row["url"]) for row in ask(crawl, "changes")] == [
        ("changed", f"{server.url}/a")
    ]
    assert crawl.meta["counters"]["changed"] == 1


def test_a_rendered_sample_still_equals_its_copies(crawl, serve):
    copies = ["/a", "/b", "/c"]
    server = serve({"/": html(*copies), **dict.fromkeys(copies, page("<a href=/>Home</a>"))})
    crawl(server.url)
    assert sum(crawl.field("rendered").values()) == 1
    assert found(crawl, server) == [("exact", copies)]
