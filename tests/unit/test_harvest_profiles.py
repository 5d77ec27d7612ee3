"""Profiles of one's own, and those that are refused."""

import pytest

from crawlproj.errors import UsageError
from crawlproj.spiders.harvest import HarvestSpider

PROFILE = """# Rezepte für Küchen
extensions = [".Cook"]
deny_extensions = ["bak"]
keywords = ["Süße Zutaten", "oven"]
min_matches = 2
selectors = [".recipe"]
max_bytes = 2_000
"""


def parsed(profile):
    return HarvestSpider.parse_arguments({"seeds": "http://127.0.0.1/", "profile": profile})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_how_a_profile_was_saved_does_not_matter(tmp_path, encoding, newline):
    (tmp_path / "a").write_text(PROFILE, "utf-8")
    (tmp_path / "b").write_text(PROFILE, encoding, newline=newline)
    assert parsed(tmp_path / "a").profile == parsed(tmp_path / "b").profile


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "nothing would match"),
        ("extensions = [xq]", "not TOML: .* line 1"),
        ("a = " + "[" * 5000, "not TOML"),
        ("#" * 200_000, "at most 100,000 bytes"),
        ("extentions = ['xq']", "did you mean extensions"),
        ("extensions = 'xq'", "extensions: expected a list"),
        ("extensions = ['../x']", "an extension has"),
        ("keywords = [1]", "keywords: expected some text"),
        ("keywords = [' ']", "keywords: expected some text"),
        ("types = ['xquery']", "expected MIME types"),
        ("types = ['a/b, c/d']", "one MIME type"),
        ("patterns = ['(']", "not a regular expression"),
        ("patterns = ['a{99999999999}']", "not a regular expression"),
        ("selectors = ['pre[']", "not a CSS selector"),
        ("max_bytes = true", "max_bytes: expected a whole number"),
        ("max_bytes = 20_000_000", "from 1 to 4000000"),
        ("validator = 'os.system'", "expected one of xquery"),
        ("keywords = ['a']\nmin_matches = 2", "there are only 1"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_profile_is_explained(tmp_path, content, message):
    (tmp_path / "bad.toml").write_text(content)
    with pytest.raises(UsageError, match=f"^profile=.*{message}.*$"):
        parsed(tmp_path / "bad.toml")
