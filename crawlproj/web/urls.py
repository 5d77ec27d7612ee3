"""URLs as browsers resolve them, and the key by which a page is known."""

import re
from collections.abc import Collection
from urllib.parse import quote, unquote_plus

from ada_url import join_url, normalize_url

# Text that no person chose: a UUID, a long run of letters and digits, or a shorter one that keeps
# switching between them.
TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{8})(?:[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
    r"|(?:(?=[A-Za-z]*[0-9])[A-Za-z0-9]{16}|[A-Za-z]{24}|[A-Za-z]*[0-9]+[A-Za-z]+[0-9]"
    r"|(?=[A-Za-z0-9]{12})[A-Za-z]*[0-9]+[A-Za-z])[A-Za-z0-9]*)"
)
_SESSION_OR_TRACKING = re.compile(
    r"(?:utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|_gl"
    r"|phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid)(?:=|$)"
    # These names also number the talks of a conference, or stories and sections.
    rf"|session_?id=.*?{TOKEN.pattern}|sid=[0-9a-f]{{32}}$",
    re.IGNORECASE,
)
_PATH_SESSION = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_WEB_SCHEMES = ("http://", "https://")


def resolve(reference: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The http(s) URL that a browser makes of a reference in a page, or None."""
    if not encoding.startswith("utf") and not reference.isascii():
        reference = _encode_query(reference, encoding)
    try:
        url = normalize_url(reference) if base is None else join_url(base, reference)
    except ValueError:
        return None
    return url if url.startswith(_WEB_SCHEMES) else None


def _encode_query(reference: str, encoding: str) -> str:
    """Browsers send a path in UTF-8, but a query in the encoding of the page."""
    rest, hash_sign, fragment = reference.partition("#")
    path, question_mark, query = rest.partition("?")
    query = _NON_ASCII.sub(lambda run: quote(run[0].encode(encoding, "xmlcharrefreplace")), query)
    return path + question_mark + query + hash_sign + fragment


def key_of(url: str, *, routes: bool = False, ignored: Collection[str] = ()) -> str:
    """A resolved URL without credentials, session ids, tracking parameters and fragment.

    With `routes`, a fragment that names a screen (`#/` or `#!`) stays. The query parameters
    named in `ignored` go too.
    """
    url, _, fragment = url.partition("#")
    if "@" in url:
        url = split_credentials(url)[0]
    if "?" in url or ";" in url:
        path, question_mark, query = url.partition("?")
        kept = [pair for pair in query.split("&") if not _SESSION_OR_TRACKING.match(pair)]
        if ignored:
            kept = [pair for pair in kept if unquote_plus(pair.partition("=")[0]) not in ignored]
        origin = origin_of(path)
        url = origin + _PATH_SESSION.sub("", path[len(origin) :])
        if url != path:
            url = normalize_url(url)  # the removal may have exposed a dot segment
        if kept:
            url += question_mark + "&".join(kept)
    if routes and fragment.startswith(("/", "!")) and len(fragment) > 1:
        return f"{url}#{fragment}"
    return url


def resolve_key(
    reference: str, base: str | None = None, ignored: Collection[str] = ()
) -> str | None:
    url = resolve(reference, base)
    return url and key_of(url, ignored=ignored)


def split_credentials(url: str) -> tuple[str, str]:
    """A resolved URL without its `user:password`, and that part, still percent-encoded."""
    scheme, _, authority, rest = url.split("/", 3)
    credentials, _, host = authority.rpartition("@")
    return f"{scheme}//{host}/{rest}", credentials


def origin_of(url: str) -> str:
    """Scheme, name and port of a key."""
    return url[: url.index("/", 8)]


def host_of(url: str) -> str:
    """The name in a key or an origin, with the port unless it is the scheme's default."""
    return url.split("/", 3)[2]


def hostname_of(url: str) -> str:
    """The name or the bare IP address in a key or an origin."""
    host = host_of(url)
    return host[1 : host.index("]")] if host[0] == "[" else host.partition(":")[0]


def path_and_query(url: str) -> tuple[str, str]:
    path, _, query = url[url.index("/", 8) :].partition("#")[0].partition("?")
    return path, query


def folder_of(url: str) -> str:
    """The path of a key up to its last slash."""
    path = path_and_query(url)[0]
    return path[: path.rindex("/") + 1]


def extension_of(url: str) -> str:
    _, dot, extension = path_and_query(url)[0].rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""


def parent_folders(url: str) -> list[str]:
    """The URL of every folder above a key, nearest first."""
    origin, folder = origin_of(url), folder_of(url)
    ends = [index + 1 for index, character in enumerate(folder) if character == "/"]
    return [parent for end in reversed(ends) if (parent := origin + folder[:end]) != url]
