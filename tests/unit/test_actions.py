"""The judgement of links and of a page's requests, without a server."""

import random

import pytest

from crawlproj.web.action_words import ACTION_WORDS
from crawlproj.web.actions import LISTED, link_sign, rule_against, url_signs
from crawlproj.web.html import Reading, read_html
from crawlproj.web.tripwire import answers_like_an_action, shape_of
from crawlproj.web.writes import is_any_visitors_write, write_rule
from tests.support.actions import HARMFUL, HARMLESS

SITE = "http://h.test"


def rule(markup, *more, logged_in):
    reading = Reading("crawlproj", 10)
    (link,) = read_html(markup.encode(), f"{SITE}/", "text/html; charset=utf-8", reading).links
    return rule_against({*url_signs(link["url"]), link.get("sign"), *more}, logged_in=logged_in)


def held(cases, logged_in):
    return [case.path for case in cases if rule(case.markup, logged_in=logged_in)]


def test_the_table_is_large_and_even():
    assert min(len(HARMFUL), len(HARMLESS)) >= 100 and abs(len(HARMFUL) - len(HARMLESS)) < 5


def test_with_a_login_every_harmful_link_is_held_back():
    assert held(HARMFUL, True) == [case.path for case in HARMFUL]


def test_strong_signs_hold_without_a_login():
    strong = [case for case in HARMFUL if case.is_strong]
    assert held(strong, False) == [case.path for case in strong]


def test_harmless_links_are_read():
    assert held(HARMLESS, False) == []
    assert len(doubted := held(HARMLESS, True)) <= len(HARMLESS) // 10, doubted


def test_a_sitemap_or_a_heading_outweighs_a_doubt_and_never_a_token():
    article, action = '<a href="/delete/">Delete</a>', '<a href="/x/?_wpnonce=ab12">X</a>'
    assert rule(article, logged_in=True)
    assert not rule(article, LISTED, logged_in=True)
    assert not rule(f"<h2>{article}</h2>", logged_in=True)
    assert rule(f"<h2>{action}</h2>", LISTED, logged_in=False)
    assert rule('<h2><a href="/posts/3/delete/">Delete</a></h2>', LISTED, logged_in=True)


def test_every_verb_of_every_language_is_an_order_as_a_links_text():
    for verb in ACTION_WORDS["leave"] + ACTION_WORDS["change"]:
        assert link_sign(f"{SITE}/x.php?n=5", verb.capitalize(), {}) in (
            "order",
            "logout",
            "text",
        ), verb


def test_any_url_and_text_can_be_judged():
    rng, pieces = (
        random.Random(11),
        [*"/?&=;%[]:.-_ é削1", "delete", "action", "id", "Special:", "%ff"],
    )
    for _ in range(2000):
        url = f"{SITE}/" + "".join(rng.choices(pieces, k=rng.randrange(12)))
        signs = {*url_signs(url), link_sign(url, "".join(rng.choices(pieces, k=3)), {})}
        assert rule_against(signs, logged_in=True) or not rule_against(signs, logged_in=False)


@pytest.mark.parametrize(
    ("method", "path", "body", "anonymous", "logged_in"),
    [
        ("PUT", "/workspace", "{}", True, True),
        ("PATCH", "/me", "{}", True, True),
        ("DELETE", "/drafts/1", "", True, True),
        ("POST", "/api.php", "action=options&change=skin", False, True),
        ("POST", "/saved-search", "{}", False, True),
        ("POST", "/search", "action=delete", False, True),
        ("POST", "/api/search", '{"q": "a"}', False, False),
        ("POST", "/rpc", '{"method": "wiki.getPage"}', False, False),
        ("POST", "/ajax.php", "action=query-attachments", False, False),
        ("POST", "/graphql", '{"query": "{ a }"}', False, False),
        ("GET", "/ajax.php?action=dismiss-notice", "", True, True),
        ("GET", "/ajax.php?action=frobnicate", "", False, True),
        ("GET", "/api/items?page=2", "", False, False),
    ],
)
def test_what_is_held_back_while_a_page_loads(method, path, body, anonymous, logged_in):
    def is_held(**how):
        is_write = write_rule(method, SITE + path, body.encode(), label=None, **how)
        return bool(is_write) and not is_any_visitors_write(method, label=None, **how)

    assert (is_held(logged_in=False), is_held(logged_in=True)) == (anonymous, logged_in)


@pytest.mark.parametrize(
    ("path", "status", "target", "acts"),
    [
        ("/zap?n=1", 302, "/list", True),
        ("/zap?n=1", 303, "/list?page=2", True),
        ("/zap?n=1", 302, "/home?deleted=1", True),
        ("/list?zap=1", 302, "/list", True),
        ("/zap?n=1", 204, None, True),
        ("/old?n=1", 301, "/new", False),
        ("/list?id=old", 301, "/list?id=new", False),
        ("/list/", 301, "/list", False),
        ("/page", 200, None, False),
    ],
)
def test_answers_that_trip_the_wire(path, status, target, acts):
    assert (
        answers_like_an_action(SITE + path, f"{SITE}/list", status, target and SITE + target)
        == acts
    )


def test_shapes_forget_the_record_and_keep_the_command():
    def shapes(*paths):
        return len({shape_of(SITE + path) for path in paths})

    assert shapes("/n/1/zap", "/n/22/zap") == shapes("/u/ann/zap", "/u/bob/zap") == 1
    assert shapes("/x?u=ann&z=1", "/x?z=1&u=bob") == 1
    assert shapes("/x?do=list&n=1", "/x?do=show&n=1", "/n/1", "/n/1/zap") == 4
