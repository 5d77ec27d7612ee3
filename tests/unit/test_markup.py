"""What is read from a page's markup: links, assets, anchors and the facts that an audit needs."""

import random

import pytest

from crawlproj.reading.merging import merged_fields, with_source_lines
from crawlproj.store.content import CONTENT_FIELDS
from crawlproj.web.anchors import fragment_of, has_target
from crawlproj.web.assets import read_style_sheet
from crawlproj.web.extract import parse_selectors
from crawlproj.web.html import Reading, read_html
from crawlproj.web.relations import header_relations

SITE = "https://site.test"


def read(markup, url=f"{SITE}/dir/page", **how):
    return read_html(markup.encode(), url, "text/html;charset=utf-8", Reading("bot", 1000, **how))


def links(markup, *names):
    return [(link["url"].removeprefix(SITE), *map(link.get, names)) for link in read(markup).links]


def test_declared_links_follow_the_others_and_give_way_to_them():
    markup = """<link rel=next href=/2><link rel=prev href=/0><link rel=canonical href=page>
    <link rel=alternate hreflang=de href=/de><link rel=alternate href=/feed><link rel=author href=/me>
    <a href=/2>Two</a>"""
    assert links(markup, "rel", "declared", "line") == [
        ("/2", "", None, 3),
        ("/0", "prev", True, 1),
        ("/de", "alternate", True, 2),
    ]
    fields = read(markup).fields
    assert fields["canonical"] == f"{SITE}/dir/page"
    assert fields["hreflang"] == [{"lang": "de", "url": f"{SITE}/de"}]


def test_link_header():
    value = (
        '</a,b>; title="x, <y>; rel=next"; REL="prev canonical"; rel=other,'
        '</de>;rel=alternate;hreflang=de, </no>; rel=next; anchor="/other", junk'
    )
    assert [each[:3] for each in header_relations(value)] == [
        ("/a,b", "prev canonical", None),
        ("/de", "alternate", "de"),
    ]


@pytest.mark.parametrize(
    ("rels", "rel"),
    [(("nofollow ugc", ""), "ugc"), (("", "nofollow"), ""), (("nofollow", "NoFollow"), "nofollow")],
)
def test_one_followed_link_is_enough(rels, rel):
    assert links("".join(f"<a href=/a rel='{each}'>a</a>" for each in rels), "rel") == [("/a", rel)]


@pytest.mark.parametrize(
    ("code", "is_link"),
    [
        ("location.href='/to'", True),
        (" window.location = '\\/to'; return false;", True),
        ("javascript:document.location.assign('/to')", True),
        ("window.open('/to', '_blank')", True),
        ("location.href='/to' + id", False),
        ("if (confirm('Sure?')) location.href='/to'", False),
        ("return confirm('Sure?') && (location='/to')", False),
        ("open('/to')", False),
        ("map.location='/to'", False),
    ],
)
def test_only_a_plain_onclick_is_a_link(code, is_link):
    for markup in (f'<div onclick="{code}">Go</div>', f'<input value=Go onclick="{code}">'):
        assert links(markup, "text", "rel") == [("/to", "Go", "onclick")] * is_link


def test_an_onclick_can_be_an_action():
    markup = """<button onclick="location='/item?id=3'">Delete</button>"""
    assert read(markup).links[0]["action"]


def test_an_href_that_is_no_url_is_kept_and_other_schemes_are_not():
    markup = read(
        """<a href="mailto:a b">m</a><a href="tel://1 2">t</a><a href="javascript:;">j</a>
        <a href="http://exa mple.com/">Bad one</a><a href="//[x">2</a><a href="http://u:pw@a b/">3</a>
        <a href="/cdn-cgi/l/email-protection#ab">e</a><a href="https://site.test/cdn-cgi/l/email-protection">e</a>"""
    )
    assert not markup.links
    assert markup.fields["invalid_links"] == [
        {"url": "http://exa mple.com/", "text": "Bad one", "line": 2},
        {"url": "//[x", "text": "2", "line": 2},
        {"url": "http://a b/", "text": "3", "line": 2},
    ]


def test_links_in_svg_and_shadow_roots():
    markup = "<svg><a xlink:href=/svg></a></svg><p><template shadowrootmode=open><a href=/shadow></a></template>"
    assert links(markup) == [("/svg",), ("/shadow",)]


ASSETS = """<link rel="alternate stylesheet" href=1><link rel="shortcut icon" href=2><link rel=apple-touch-icon href=3>
<link rel=preload href=4 imagesrcset="5 1x"><link rel=modulepreload href=6><link rel=manifest href=7>
<link rel=alternate type=application/rss+xml href=8><meta property=og:image content=9>
<style>@namespace url(no); @import "10"; /* url(no) */
p { background: URL( '11' ); content: "url(no)"; fill: url(#no); mask: url(data:,no) }</style>
<script src=12></script><img src=13 srcset="14 1x,15 2x,
16,a 3x"><picture><source srcset=17></picture><img data-src=18 data-srcset="19 1x"><div data-src=20.jpg></div>
<video src=21 poster=22><track src=23></video><audio src=24></audio><object data=25></object><embed src=26>
<svg><use href="27#a"/><use xlink:href="28#a"/><use href="#no"/><image href="29"/></svg>
<p style="background:url(30)"><input type=image src=31><noscript><img src=32></noscript>
<link rel=preconnect href=//no><link rel=canonical href=no><a href=no ping=no></a><form action=no></form>
<q cite=no></q><div data-src="#no"></div><div data-src=no></div><img src=""><template><img src=no></template>"""


def test_every_kind_of_asset_and_nothing_else():
    fields = read(ASSETS, assets=True).fields
    names = [url.removeprefix(f"{SITE}/dir/") for url in fields["assets"]]
    expected = {str(number) for number in range(1, 33)} - {"16", "20"} | {"16,a", "20.jpg"}
    assert sorted(names) == sorted(expected)
    lines = dict(zip(names, fields["asset_lines"], strict=True))
    assert (lines["1"], lines["10"], lines["11"], lines["30"]) == (1, 4, 5, 10)


def test_a_style_sheet_resolves_against_itself():
    css = b"@import url(a.css) print;\n\n@font-face{src:url(../f.eot?#iefix),url('b\\ c.woff')}</style>"
    fields = read_style_sheet(css, f"{SITE}/css/main.css", "text/css")
    assert fields["assets"] == [f"{SITE}/css/a.css", f"{SITE}/f.eot?", f"{SITE}/css/b%20c.woff"]
    assert fields["asset_lines"] == [1, 3, 3]


def test_the_facts_for_an_audit():
    markup = """<html lang=de-CH><svg><title>no</title></svg><title> A  title</title>
    <meta name=Description content=" What it is "><nav>not these words</nav><h1><img alt=Logo src=l></h1>
    <main><p>One two</p><p>three 漢字</p><img src=/bare><img src=/spacer alt=""><img src=/pixel width=1></main>
    <script src=http://cdn.test/a.js></script><iframe src=http://f.test/></iframe><a href=http://ok.test/></a>
    <meta property=og:image content=http://ok.test/i><h1>Second</h1>"""
    expected = {
        "title": "A title",
        "description": "What it is",
        "h1": "Logo",
        "lang": "de-CH",
        "words": 5,
        "images_without_alt": [f"{SITE}/bare"],
        "mixed_content": ["http://cdn.test/a.js", "http://f.test/"],
    }
    fields = read(markup).fields
    assert {name: fields[name] for name in expected} == expected
    assert not read(markup, "http://site.test/").fields.get("mixed_content")


@pytest.mark.parametrize(
    ("part", "is_change"),
    [
        ("<script>id = {}</script><style>.a{} </style><!-- {} -->", False),
        (
            "<input type=hidden value={}><span hidden>{}</span><i style='display: none'>{}</i>",
            False,
        ),
        ("<img src='//host{}.test/counter.gif?{}'><template>{}</template>", False),
        ("<p>Price: {}", True),
        ("<img src=/{}.png>", True),
        ("<div hidden>A closed tab, {}</div>", True),
    ],
)
def test_the_text_hash_changes_with_what_a_visitor_sees(part, is_change):
    first, second = (
        read(f"<p>Some{space}text</p>{space}{part.replace('{}', token)}").text_hash
        for space, token in ((" ", "a1"), ("\n\t ", "b2"))
    )
    assert (first != second) == is_change


@pytest.mark.parametrize(
    ("fragment", "anchor", "is_found"),
    [
        *[(each, "x", True) for each in ("", "top", "ToP", "%74op", ":~:text=a", "/route", "!r")],
        ("a:~:text=b", "a", True),
        ("b:~:text=a", "a", False),
        ("A", "a", False),
        ("é f", "é f", True),
        ("%C3%A9", "é", True),
        ("a b", "a%20b", True),
        ("100%", "100%", True),
        ("a+b", "a b", False),
        ("a\n ", "a", True),
    ],
)
def test_fragments_by_the_html_standard(fragment, anchor, is_found):
    assert has_target(fragment_of(f"page#{fragment}"), {anchor}) == is_found


def test_anchors_and_fragments():
    markup = """<p id=a><a name=b></a><input name=no><template><p id=no></template>
    <a href=#a></a><a href=#c></a><a href=/x#a></a>
    <a href=/x#a></a><area href=/x#d><a href=/y#top></a>"""
    fields = read(markup, anchors=True).fields
    assert fields["anchors"] == ["a", "b"]
    assert fields["fragments"] == [
        {"url": f"{SITE}/dir/page", "names": ["c"], "lines": [2]},
        {"url": f"{SITE}/x", "names": ["a", "d"], "lines": [2, 3]},
    ]


def test_a_rendering_adds_to_the_markup_and_keeps_its_lines():
    plain = read("\n<a href=/a#x id=one></a><img src=/i>", assets=True, anchors=True)
    shown = read("<a href=/b#y id=two></a><a href=/a></a><img src=/j>", assets=True, anchors=True)
    fields = merged_fields(dict.fromkeys(CONTENT_FIELDS) | plain.fields, shown.fields)
    assert (fields["anchors"], fields["asset_lines"]) == (["one", "two"], [None, 2])
    assert [each["lines"] for each in fields["fragments"]] == [[2], [None]]
    assert [link.get("line") for link in with_source_lines(shown.links, plain.links)] == [None, 2]
    assert "text_hash" not in fields


def test_extract():
    selectors = parse_selectors(
        """names=h2::text, h3::text; to = a[title="a;b=c"]::attr(href);tag=b;data=script::text;none=q;"""
    )
    markup = "<h2>A &amp; B</h2><h3>C</h3><a title='a;b=c' href=/x><b>D</b></a><script>1<2</script>"
    assert read(markup, extract=tuple(selectors.items())).fields["extracted"] == {
        "names": ["A & B", "C"],
        "to": ["/x"],
        "tag": ["<b>D</b>"],
        "data": ["1<2"],
        "none": [],
    }


@pytest.mark.parametrize(
    "text", ["h1::text", "a=", "a[b=c]", "$where=p", "a.b=p", "a=p;a=q", "a=p[", "a=p::nope", ";"]
)
def test_extract_refuses_what_it_cannot_use(text):
    with pytest.raises(ValueError):
        parse_selectors(text)


@pytest.mark.parametrize("seed", range(3))
def test_any_markup_gives_only_stored_fields(seed):
    rng = random.Random(seed)
    pieces = [
        *ASSETS.replace(">", ">|").split("|"),
        *(
            "<a href=#%ff>",
            "<a href='http://'>",
            "<base href=//[>",
            "<table>",
            "<td>",
            "<pre>",
            "\0",
        ),
        *(
            "<h1>",
            "<main>",
            "<nav>",
            "<p hidden>",
            "<frameset>",
            "<div class=menu>",
            "<html hidden>",
        ),
        *("<template shadowrootmode=open>", "<math>", "word", "<a href='//u:p@['>", "<svg><style>"),
    ]
    how = {"assets": True, "anchors": True, "text": True, "extract": (("a", "a"),)}
    for _ in range(300):
        markup = "".join(rng.choices(pieces, k=rng.randint(0, 25)))
        assert read(markup, **how).fields.keys() <= set(CONTENT_FIELDS), markup
