import re

import pytest

from crawlproj.config.seeds import Seeds
from crawlproj.errors import UsageError
from tests.support.servers import html

URLS = ["https://a.test/café", "http://b.test/x?y=1,2"]
KEYS = ["https://a.test/caf%C3%A9", "http://b.test/x?y=1,2"]
LIST = "# my seeds\n\n{}  # the first\n {}\n".format(*URLS)


def urls_in(argument):
    return [seed.url for seed in Seeds(str(argument))]


@pytest.mark.parametrize(
    "content",
    [
        LIST.encode(),
        LIST.replace("\n", "\r\n").encode("utf-8-sig"),
        LIST.replace("\n", "\r\n").encode("utf-16"),
        LIST.replace("\n", "\r").encode(),
        'Title,URL\n"One, first",{}\n,\nTwo,"{}"\n'.format(*URLS).encode(),
        "Exported pages\n\nid;Page URL\n1;{}\n2;{}\n".format(*URLS).encode(),
        "Address\tStatus\n{}\t200\n{}\t200\n".format(*URLS).encode("utf-16"),
        html("/settings", URLS[0], "/url?q=http://b.test/x%3Fy%3D1,2&sa=U").encode(),
    ],
    ids=["list", "bom and crlf", "utf-16", "cr", "csv", "semicolons", "tabs", "search results"],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "seeds").write_bytes(content)
    assert urls_in(tmp_path / "seeds") == KEYS


@pytest.mark.parametrize("separator", [" ", ",", ", ", "\n"])
def test_urls_in_the_argument(separator):
    assert urls_in(separator.join(URLS)) == KEYS


def test_bare_names():
    assert urls_in("example.org example.org/a localhost:8000 127.0.0.1") == [
        "https://example.org/",
        "https://example.org/a",
        "http://localhost:8000/",
        "http://127.0.0.1/",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.test\n\nftp://b.test/\n", "line 3: 'ftp://b.test/'"),
        (b"url,label\na.test,x\nnot a url,y\n", "line 3: 'not a url'"),
        (b"# nothing\n", "no URL found"),
        (b"PK\x03\x04\0\0", "not a text file"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "seeds").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        urls_in(tmp_path / "seeds")


def test_a_missing_file_is_not_taken_for_a_host():
    with pytest.raises(UsageError, match="no file"):
        urls_in("seeds.txt")


A, B = "http://a.test/a", "http://b.test/b"


def read(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    return [(seed.url, seed.label) for seed in Seeds(str(tmp_path / name))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.csv", f"{A},News\n{B},Sport\n"),
        ("s.csv", f"{A};News\r\n;\r\n{B};Sport\r\n"),
        ("s.txt", f"{A}\tNews\n{B}\tSport\n"),
        ("s.txt", f"# mine, all\n{A}, News\n\n{B}, Sport\n"),
        ("s.txt", f'"{A}","News"\n"{B}","Sport"\n'),
        ("s.txt", f"News,{A}\nSport,{B}\n"),
        ("s.txt", f"{A} | News\n{B} | Sport\n"),
    ],
)
def test_a_sheet_without_headings(tmp_path, name, content):
    assert read(tmp_path, name, content) == [(A, "News"), (B, "Sport")]


@pytest.mark.parametrize(
    ("content", "seeds"),
    [
        (f"{A},\n{B},World news\n", [(A, None), (B, "World news")]),
        ("a.test,Website\n", [("https://a.test/", "Website")]),
        ("http://a.test:81;News\n", [("http://a.test:81/", "News")]),
        ("1,a.test\n2,b.test\n", [("https://a.test/", None), ("https://b.test/", None)]),
        (f"{A};News, daily;3\n{B};Sport;4\n", [(A, "News, daily"), (B, "Sport")]),
        (f"sep=,\n{A},a;b,\n{B},c\td,\n", [(A, "a;b"), (B, "c\td")]),
        (f"{A}\t{B}\n", [(A, None), (B, None)]),
        (f"{A}, {B}\n{A}\n", [(A, None), (B, None), (A, None)]),
        (f'"{A},x",News\n', [(f"{A},x", "News")]),
    ],
)
def test_other_sheets_without_headings(tmp_path, content, seeds):
    assert read(tmp_path, "s.txt", content) == seeds


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("s.txt", [f"{A}/@52.1,4.3"]),
        ("s.csv", [f"{B}/7,1148,news.html"]),
        ("s.csv", [f"{A};v=2"]),
        ("s.csv", [f'"{A},News"']),
        ("s.txt", [f"{A}?tags=cats,dogs"]),
        ("s.txt", [f"{A}/Paris,_Texas"]),
        ("s.txt", [f"{A}/Bed,Breakfast", A, B]),
    ],
)
def test_a_delimiter_inside_a_url_stays(tmp_path, name, lines):
    assert read(tmp_path, name, "\n".join(lines)) == [(line.strip('"'), None) for line in lines]


@pytest.mark.parametrize(
    ("name", "content"),
    [("s.txt", f"{A},News\n{B},Sport"), ("s.csv", f"{A};News\n{B}\n{B}2"), ("s.csv", f"{A},200")],
)
def test_what_may_be_either_is_refused_with_both_remedies(tmp_path, name, content):
    with pytest.raises(
        UsageError, match=r"line 1: .* one URL or two columns.*url[,;]label.*quotes"
    ):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "password",
    ["hun/ter2", "hun ter2", "hun#ter2", "hun?ter2", "77/ter2", "77 ter2", "h@un/x ter2", "hun ter2 77"],
)  # fmt: skip
@pytest.mark.parametrize("in_file", [False, True])
def test_a_password_that_breaks_its_url_is_not_echoed(tmp_path, password, in_file):
    seed = f"http://ann:{password}@a.test/"
    (tmp_path / "seeds").write_text(seed)
    try:
        seeds = Seeds(str(tmp_path / "seeds") if in_file else f"{A} {seed} {B}")
    except UsageError as error:
        assert "@a.test/" in str(error) and "%2F" in str(error)
        assert not re.search("hun|ter2|77", str(error).replace(str(tmp_path), ""))
    else:
        assert (seeds.first, seeds.credentials) == ("http://a.test/", {"http://a.test": f"ann:{password}"})  # fmt: skip


def test_an_at_sign_in_a_path_is_no_login():
    urls = ["http://wiki:8080/@ann", "http://localhost:81/u/ann@a.test", f"{A}/ann@a.test"]
    assert urls_in(" ".join(urls)) == urls


def test_a_bad_seeds_token_is_not_echoed():
    with pytest.raises(UsageError, match=r"'ftp://a.test/\?\.\.\.'"):
        Seeds("ftp://a.test/?access_token=hunter2")
