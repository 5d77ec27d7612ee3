"""Links that are queued before their page has arrived."""

from crawlproj.reading.early_links import whole_links_of
from crawlproj.web.html import Reading, read_html

PAGE = """<!doctype html><meta charset=utf-8><base href=/docs/><title>Größe</title>
<a href=one.html>One</a> <a href='two.html' title="</a> too">Zwei ü</a>
<!-- <a href=/comment>no</a> --><script>write("<a href=/script>no</a>")</script>
<a href="/leave/7">Log out</a><textarea><a href=/text>no</a></textarea>
<a href=/a&amp;b>and</a><A HREF=/upper>up</A><a href=/größe>size</a>""".encode()


def test_no_cut_garbles_a_link():
    def links(body):
        return list(read_html(body, "http://example.org/", "text/html", Reading("bot", 100)).links)

    whole = links(PAGE)
    assert len(whole) == 6 and whole[2]["action"]
    for end in range(len(PAGE) + 1):
        early = links(whole_links_of(PAGE[:end]))
        assert early == whole[: len(early)]
    assert early == whole
