"""Pages to harvest, and what a harvest stored."""

from html import escape

from tests.support.servers import Reply, html


def plain(body, type="text/plain", **more):
    return Reply(body, type=type, **more)


def pre(text):
    return f"<pre>{escape(text)}</pre>"


def with_index(routes):
    return {"/": html(*routes), **routes}


def harvest(crawl, seeds, **arguments):
    return crawl(seeds, **{"spider": "harvest", "profile": "xquery", **arguments})


def found(crawl, server, *fields):
    """Some fields of each document, by path. No page has two."""
    pairs = [
        (url.removeprefix(server.url), tuple(document[field] for field in fields))
        for document in crawl.db.documents.find()
        for url in document["urls"]
    ]
    assert len(pairs) == len(dict(pairs)), pairs
    return dict(pairs)
