"""`text=true`: what is kept of a manual and of an article, and what is left out."""

import pytest
from markdown_it import MarkdownIt
from turbohtml import parse

from crawlproj.web import markdown
from crawlproj.web.markdown import markdown_fields

MENU = "<ul>" + "".join(f"<li><a href=/{n}>Elsewhere {n}</a>" for n in range(5)) + "</ul>"
MANUAL = """<h1>Tool<a href=#tool>¶</a></h1><p>See <a href=../next>the next page</a>, which says far more
about all of this than there is room for here, and which is worth reading before anything else.</p>
<section id=cookies><h2>Cookies</h2><p>Short.</p><ul><li>one<li>two</ul></section>
<table><tr><th>Flag<th>Meaning<tr><td>-a<td>all</table>
<table><tr><td class=linenos><pre>1\n2</pre><td><pre>if x:\n    y()</pre></table>"""
EXPECTED = """# Tool

See [the next page](http://site.test/next), which says far more about all of this than there is room for here, and which is worth reading before anything else.

## Cookies

Short.

- one
- two

| Flag | Meaning |
| --- | --- |
| -a | all |

```
if x:
    y()
```"""


def text_of(markup):
    return markdown_fields(markup.encode(), "text/html", "http://site.test/dir/page")["markdown"]


@pytest.mark.parametrize(
    "frame",
    [
        "<p>Elsewhere</p><main>{page}<nav>{menu}</nav><div class=toc>{menu}</div></main>",
        "<header>Elsewhere</header><aside>{menu}</aside>{page}<footer>Elsewhere</footer>",
        "<div id=cookie-banner>Elsewhere</div><div class=has-sidebar>{page}</div>",
        "<div>{page}<div id=x><h3>Elsewhere</h3>{menu}</div></div><script>Elsewhere</script>",
        "<meta property=og:type content=article><div role=main>{page}</div>{menu}",
    ],
)
def test_a_manual_keeps_its_structure_and_loses_its_surroundings(frame):
    assert text_of(frame.format(page=MANUAL, menu=MENU)) == EXPECTED


def test_an_index_is_its_links():
    assert text_of(f"<h1>Index</h1><div>{MENU}</div>").count("(http://site.test/") == 5


def test_an_article_loses_its_comments_and_teasers():
    story = "".join(
        f"<p>On day {n} the council met again, and after a long debate it agreed to <a href=/{n}>mend the bridge</a> before the winter floods.</p>"
        for n in range(8)
    )
    text = text_of(
        f"""<meta property=og:type content=article><div>{MENU}</div><article><h1>The bridge</h1>{story}</article>
        <div id=comments><p>Elsewhere, a reader writes at some length that nobody will ever mend it.</p></div>"""
    )
    assert "Elsewhere" not in text
    assert all(f"[mend the bridge](http://site.test/{n})" in text for n in range(8))


def test_no_password_script_or_inline_image_is_kept():
    markup = "<a href='http://u:pw@h.test/'>a</a> <a href='javascript:x()'>b</a><img src='data:,x'>"
    assert text_of(markup) == "[a](http://h.test/) b"


def test_a_text_past_the_limit_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_MARKDOWN_BYTES", 5)
    fields = markdown_fields("<p>éééé".encode(), None, "http://site.test/")
    assert fields == {"markdown": "éé", "cut": "text"}


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<div class=highlight-sh><div><pre><b>ls</b> -l</pre></div></div>", "```sh\nls -l\n```"),
        ("<p><code>\n  one<br>\n  two</code></p>", "```\none\ntwo\n```"),
        ("<a href=/x><h2>Card</h2></a>", "## [Card](http://site.test/x)"),
    ],
)
def test_blocks_as_manuals_write_them(markup, expected):
    assert text_of(markup) == expected


@pytest.mark.parametrize("start", ["", "<meta property=og:type content=article>"])
def test_crawled_text_stays_text_when_the_markdown_is_rendered(start):
    prose = "A sentence that is long enough to be taken for a part of an article. " * 5
    markup = f"""{start}<article><p>{prose} &lt;script>a()&lt;/script> <a href="java\nscript:b()">c</a></p>
    <table><tr><td><ul><li onclick=d()>&lt;img src=x onerror=e()></ul></table><p>{prose}</p></article>"""
    shown = parse(MarkdownIt("commonmark").enable("table").render(text_of(markup)))
    assert "<script>a()</script>" in shown.text
    assert shown.select("script, a, img, [onclick]") == []
