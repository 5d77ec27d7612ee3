import base64
import json

import pytest

from crawlproj.web.robots import RobotsRules, product_token, read_directives
from tests.support.public_data import public_data


def test_public_cases():
    cases = map(json.loads, public_data("robots/robots_cases.jsonl").read_text().splitlines())
    wrong = []
    for case in cases:
        rules = RobotsRules(base64.b64decode(case["robots_b64"]), case["user_agent"])
        if rules.allows(case["url"]) != case["allowed"]:
            wrong.append(case["source"].removeprefix("correctness/"))
    # These predate RFC 9309, section 2.2.2, by which a character and its escape are the same.
    assert wrong == [f"non-ascii-paths.textproto#{case}" for case in ("1.1", "2.1", "3.0")]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("otherbot: noindex, nofollow", set()),
        ("max-snippet: 20, nofollow", {"nofollow"}),
        ("max-image-preview: none", set()),
        ("otherbot: nofollow, crawlproj: noindex", {"noindex"}),
    ],
)
def test_directives(value, expected):
    assert read_directives(value, "crawlproj") == expected


@pytest.mark.parametrize(
    ("name", "is_us"),
    [
        ("crawlproj", True),
        ("CrawlProj/1.0", True),
        ("crawlproj (any version) # a comment", True),
        ("Mozilla/5.0 (compatible; crawlproj/1.0)", True),
        ("crawlproj*", True),
        ("crawl", False),
        ("proj", False),
        ("crawlproj-images", False),
        ("us", False),
        ("", False),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_group_is_ours_by_its_whole_product_token(name, is_us, end):
    lines = ["User-agent: *", "Disallow: /all", f"User-agent: {name}", "Disallow: /named"]
    rules = RobotsRules(end.join(lines).encode(), "crawlproj")
    allowed = rules.allows("http://a.test/all"), rules.allows("http://a.test/named")
    assert allowed == (is_us, not is_us)


def test_product_token():
    assert product_token("Mozilla/5.0 (compatible; ExampleBot/2.1)") == "examplebot"
    assert product_token("crawlproj/0.1 (obeys robots.txt)") == "crawlproj"
