"""A generated site on ten topics that knows which XQuery programs are planted in it."""

import random
from collections import defaultdict
from html import escape
from itertools import count

from benchmarks.harvest_texts import DECOYS, PROGRAMS, filled

_TOPICS = (
    "gardening", "SQL", "shell scripts", "travel", "PHP", "XML", "XQuery", "music", "chess", "maps",
)  # fmt: skip
_HTML = "text/html; charset=utf-8"
_FILE_TYPES = ("application/xquery", "application/octet-stream", "text/plain; charset=utf-8")


def _rows(text, row):
    return "".join(
        row.format(number=number, line=escape(line))
        for number, line in enumerate(text.split("\n"), 1)
    )


# Ways in which sites show code.
LISTINGS = {
    "plain": lambda text: f"<pre>{escape(text)}</pre>",
    "highlighted": lambda text: "<pre><code>{}</code></pre>".format(
        " ".join(f"<span class=k>{escape(word)}</span>" for word in text.split(" "))
    ),
    "numbers in spans": lambda text: "<pre>{}</pre>".format(
        _rows(text, "<span class=linenos>{number:2}</span>{line}\n")
    ),
    "typed numbers": lambda text: "<pre>{}</pre>".format(_rows(text, "{number:3}: {line}\n")),
    "numbers in a column": lambda text: (
        "<table class=highlighttable><tr><td class=linenos><pre>{}</pre><td><pre>{}</pre></table>"
    ).format(_rows(text, "{number}\n"), escape(text)),
    "a row per line": lambda text: "<table class=highlight>\n{}</table>".format(
        _rows(text, "<tr>\n<td class=blob-num>{number}</td>\n<td>{line}</td>\n</tr>\n")
    ),
    "a list": lambda text: "<pre><ol>{}</ol></pre>".format(_rows(text, "<li>{line}</li>")),
    "breaks": lambda text: "<code>{}</code>".format(
        escape(text).replace(" ", "&nbsp;").replace("\n", "<br>")
    ),
}


class PlantedSite:
    """Each topic is a random tree of pages, with links across. Most programs are in XQuery's.

    URLs say nothing of the topic, and only some links and pages name it.
    """

    def __init__(self, pages, seed=1):
        self.resources = {}  # type and body, by path
        self.programs = defaultdict(set)  # paths, by text
        self._chance = chance = random.Random(seed)
        self._numbers = count(100)
        children = defaultdict(list)
        for page in range(len(_TOPICS), pages):
            children[chance.randrange(page % len(_TOPICS), page, len(_TOPICS))].append(page)
        menu = "".join(self._link(page, named=1) for page in range(len(_TOPICS)))
        self._add_page("/", f"<nav>{menu}</nav>")
        for page in range(pages):
            topic, path = _topic(page), _path(page)
            # Any page may mention another topic.
            subject = chance.choices([topic, "this", chance.choice(_TOPICS)], [5, 3, 2])[0]
            parts = [self._link(child) for child in children[page]]
            parts += [self._link(chance.randrange(pages)) for _ in range(3)]
            odds = 0.5 if topic == "XQuery" else 0.01
            parts += [self._program(path) for _ in range(3) if chance.random() < odds]
            parts += [self._decoy() for _ in range(2) if chance.random() < 0.3]
            chance.shuffle(parts)
            self._add_page(path, f"<nav>{menu}</nav><p>Notes on {subject}.</p>{''.join(parts)}")

    def _link(self, page, named=0.4):
        text = f"More on {_topic(page)}" if self._chance.random() < named else f"Part {page}"
        return f'<p><a href="{_path(page)}">{text}</a></p>'

    def _program(self, page_path):
        chance = self._chance
        if self.programs and chance.random() < 0.2:
            text = chance.choice(list(self.programs))
        else:
            text = filled(chance.choice(PROGRAMS), next(self._numbers), chance)
        kind = chance.choice(["file", "text", "block"])
        if kind == "block":
            self.programs[text].add(page_path)
            return self._listing(text)
        extension = chance.choice(["xq", "xql", "xqm", "xquery"]) if kind == "file" else "txt"
        media = chance.choice(_FILE_TYPES) if kind == "file" else "text/plain"
        path = self._add_file(text, extension, media)
        self.programs[text].add(path)
        return _download(path)

    def _decoy(self):
        chance = self._chance
        extension = chance.choice(list(DECOYS))
        text = filled(chance.choice(DECOYS[extension]), next(self._numbers), chance)
        way = chance.choices(["block", "file", "misnamed file", "misnamed page"], [20, 8, 1, 1])[0]
        if way == "block":
            return self._listing(text)
        if way == "misnamed page":
            path = f"/files/{next(self._numbers)}.xq"
            self._add_page(path, self._listing(text))
            return _download(path)
        return _download(self._add_file(text, extension if way == "file" else "xq", "text/plain"))

    def _listing(self, text):
        return self._chance.choice(list(LISTINGS.values()))(text)

    def _add_file(self, text, extension, media):
        path = f"/files/{next(self._numbers)}.{extension}"
        ending = self._chance.choice(["\n", "\n", "\r\n"])
        self.resources[path] = media, f"{text}\n".replace("\n", ending).encode()
        return path

    def _add_page(self, path, body):
        head = f'<!doctype html><html><meta charset="utf-8"><title>{path}</title>'
        self.resources[path] = _HTML, f"{head}{body}</html>".encode()

    def write(self, folder):
        for path, (_, body) in self.resources.items():
            file = folder / (path[1:] or "index.html")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(body)
        return folder

    def score(self, documents):
        """Recall and precision of a harvest's `documents` collection. Texts must be exact."""
        found = valid_texts(documents)
        right = len(found.keys() & self.programs.keys())
        return right / len(self.programs), right / max(1, len(found))


class PlantedHost(PlantedSite):
    """A small site on one topic, which links to a few others and to no topic by name."""

    def __init__(self, pages, seed, topic, others=()):
        self.resources, self.programs = {}, defaultdict(set)
        self._chance = chance = random.Random(seed)
        self._numbers = count(100_000 * seed + 100)
        children = defaultdict(list)
        for page in range(1, pages):
            children[chance.randrange(page // 4 + 1)].append(page)
        for page in range(pages):
            path = _path(page) if page else "/"
            parts = [f'<a href="{_path(child)}">Part {child}</a>' for child in children[page]]
            parts += [f'<a href="{other}/">A friend</a>' for other in others if not page]
            odds = 0.5 if topic == "XQuery" else 0.002
            parts += [self._program(path) for _ in range(bool(page)) if chance.random() < odds]
            parts += [self._decoy()] if chance.random() < 0.2 else []
            subject = chance.choices([topic, "this", chance.choice(_TOPICS)], [5, 3, 2])[0]
            self._add_page(path, f"<p>Notes on {subject}.</p>{''.join(parts)}")


def planted_web(origins, relevant, pages, seed=1):
    """A site for each origin, of which `relevant` are on XQuery. All link to some of the others."""
    chance = random.Random(seed)
    chosen, topics = (
        chance.sample(origins, relevant),
        [each for each in _TOPICS if each != "XQuery"],
    )
    return {
        origin: PlantedHost(
            pages,
            seed * len(origins) + number,
            "XQuery" if origin in chosen else chance.choice(topics),
            chance.sample(origins, 3),
        )
        for number, origin in enumerate(origins)
    }


def valid_texts(documents):
    return {
        document["text"].replace("\r\n", "\n").strip(): document
        for document in documents.find({"valid": True})
    }


def _topic(page):
    return _TOPICS[page % len(_TOPICS)]


def _path(page):
    return f"/notes/{page}.html"


def _download(path):
    return f'<p><a href="{path}">Download</a></p>'
