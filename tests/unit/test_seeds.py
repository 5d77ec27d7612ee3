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
