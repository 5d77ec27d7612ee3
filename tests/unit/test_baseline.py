import json

import pytest

from crawlproj.analysis.baseline import Baseline
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.questions.by_page import by_page
from crawlproj.errors import UsageError

LIVE, STAGING, OUTSIDE = "https://live.test", "http://127.0.0.1:8000", "https://outside.test"


def broken(site, *urls):
    rows = [{"url": url, "linked_from": [{"url": f"{site}/", "rel": ""}]} for url in urls]
    return Answer(("url",), rows, len(rows), "linked_from", {"source": "url"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", [lambda answer: answer, by_page])
@pytest.mark.parametrize(
    ("site", "url", "is_new"),
    [
        (LIVE, f"{LIVE}/a", False),
        (STAGING, f"{STAGING}/a", False),
        ("http://live.test", "http://live.test/a", False),
        (STAGING, f"{LIVE}/a", False),
        (STAGING, f"{OUTSIDE}/b", False),
        (STAGING, f"{STAGING}/a?page=2", True),
        (STAGING, f"{STAGING}/b", True),
        (STAGING, f"{OUTSIDE}/a", True),
        (LIVE, f"{OUTSIDE}/a", True),
    ],
)
def test_only_the_crawled_origin_may_differ(tmp_path, encoding, form, site, url, is_new):
    path = tmp_path / "known.json"
    path.write_text(json.dumps(form(broken(LIVE, f"{LIVE}/a", f"{OUTSIDE}/b")).rows), encoding)
    left = Baseline(path, ["url"]).subtract_from(broken(site, url), {site.split("/")[2]})
    assert left.total == len(left.rows) == is_new


@pytest.mark.parametrize("text", ["", "{}", "[1]", '[{"host": "a"}]', '[{"url": [1]}]', "[" * 9999])
def test_another_file_is_refused(tmp_path, text):
    (tmp_path / "known.json").write_text(text)
    with pytest.raises(UsageError, match="the baseline"):
        Baseline(tmp_path / "known.json", ["url"])
