"""Judges whether following a link would change the site.

Evidence comes as signs, from the URL and from the link's markup. A strong sign always holds a link
back. A doubt does so only under a login, which is what makes a request dangerous, and then not if
the link has the form of an article or a sitemap lists it.
"""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

from crawlproj.web.phrases import (
    ANY_VERB,
    CHANGING,
    LEAVING,
    has_verb,
    is_order,
    may_be_an_order,
    vocabulary,
    words_of,
)
from crawlproj.web.tokens import STAND_IN
from crawlproj.web.urls import path_and_query

STRONG_SIGNS = {
    "method": "a script sends the link as a write",
    "confirm": "the link asks for confirmation",
    "token": "the URL has a nonce or a CSRF token",
    "command": "a parameter of the URL is a command to change something",
    "record": "the URL applies a verb to a record",
    "order": "the link's text applies a verb to a record",
    "logout": "the link logs out",
}
DOUBTS = {
    "secret": "the URL has what looks like a token",
    "unknown": "a parameter of the URL is a command that is not known to only read",
    "verb": "the URL has a verb",
    "text": "the link's text is an order",
}
ARTICLE = "article"  # the sign against: a link that is the title of what it leads to
LISTED = "listed"  # and the other: a sitemap has the URL
# A sitemap may list /2020/delete, but one made by a crawler lists true actions too.
_WEAKER_THAN_A_SITEMAP = ("record", "order", "logout")

_COMMANDS, _ROUTES, _TITLES = vocabulary("commands"), vocabulary("routes"), vocabulary("titles")
_VIEWS, _READS, _SECRETS = vocabulary("views"), vocabulary("reads"), vocabulary("secrets")
_TOKENS, _IDENTIFIERS = tuple(vocabulary("tokens")), vocabulary("identifiers")
_TOPICS, _FORMS = vocabulary("topics"), vocabulary("forms")

_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jspa?|cgi|pl|cfm|do|action|json)$", re.IGNORECASE)
_DIGITS = re.compile(r"(?<![%\dA-Fa-f])\d+")
_ENDING = re.compile(r"\.\w+$")
_FILE = re.compile(r"\.(?!s?html?$)[a-z][a-z0-9]{1,4}$", re.IGNORECASE)
_ID = re.compile(r"\d+|[0-9a-f-]{24,}|[A-Z]{2,}-\d+")
# Numbers that are a date, or the version of a manual.
_NO_RECORD = re.compile(
    r"/(?:19|20)\d\d(?:/[01]?\d(?:/[0-3]?\d)?)?(?=/)|(?:^|/(?:docs?|manual|v|version|[a-z]{2}))/\d\d?(?=/)"
)
_PAGES = (".html", ".htm")
_LOGIN_PARAMETERS = ("accesstoken", "apikey", "apitoken", "idtoken", "jwt", "privatetoken")
_BASKETS = ("cart", "basket", "wishlist", "compare")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])(?:[0-9a-f]{8,}|[0-9a-zA-Z+/=]{20,})")
_NAMED_BY_TOKEN = re.compile(r"[0-9a-f]{32}")  # Joomla's token is a name, with the value 1
_WIKI_TITLE = re.compile(r"/(?:wiki|index\.php)/(?:(?!Special:)[A-Z][^?]*)")
_CONFIRMATION = re.compile(r"confirm|sure\b|return\s+\w*(?:del|remov)", re.IGNORECASE)
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method", "up-method")
_WRITE_ATTRIBUTES = ("hx-post", "hx-put", "hx-patch", "hx-delete", "data-post")
_CONFIRM_ATTRIBUTES = ("data-confirm", "data-turbo-confirm", "data-ajax-confirm", "hx-confirm")
# The links whose attributes are worth a look, as a CSS selector.
MARKED_AS_ACTION = ", ".join(
    f"a[{name}]"
    for name in ("onclick", *_METHOD_ATTRIBUTES, *_WRITE_ATTRIBUTES, *_CONFIRM_ATTRIBUTES)
)
_HEADINGS = ("h1", "h2", "h3", "h4")


def rule_against(signs: Collection[str | None], *, logged_in: bool) -> str | None:
    """Why a request with these signs is held back, or None if it may be sent."""
    for sign, rule in STRONG_SIGNS.items():
        outweighed = LISTED in signs and not logged_in and sign in _WEAKER_THAN_A_SITEMAP
        if sign in signs and not outweighed:
            return rule
    if logged_in and LISTED not in signs and ARTICLE not in signs:
        return next((rule for sign, rule in DOUBTS.items() if sign in signs), None)
    return None


def url_signs(url: str) -> set[str]:
    path, query = path_and_query(url)
    if not query and not any(map(_is_telling, _DIGITS.sub("0", path).split("/"))):
        return set()
    pairs = _pairs(query)
    signs = {_parameter_sign(name, value) for name, value in pairs}
    signs.add(_path_sign(unquote(path), _query_names_a_record(pairs)))
    if "secret" in signs and "verb" in signs:
        signs.add("token")
    return {sign for sign in signs if sign}


@lru_cache(maxsize=8192)
def _is_telling(segment: str) -> bool:
    """Whether a segment of a path could be a sign. Few are, and a site repeats its segments."""
    name = _ENDING.sub("", unquote(segment))
    return (
        "/" in name
        or is_order(name, ANY_VERB)
        or has_verb(words_of(name.removeprefix("Special:")), ANY_VERB)
    )


def link_sign(
    url: str, text: str, attributes: Mapping[str, str | None], parent_tag: str = ""
) -> str | None:
    """The weightiest sign in a link's markup. `text` is what it shows, or else its label."""
    if sign := _attribute_sign(attributes):
        return sign
    if not may_be_an_order(text) or not (is_order(text) or has_verb(words_of(text))):
        return None
    path, query = path_and_query(url)
    pairs, words = _pairs(query), words_of(text)
    if _is_title(words, unquote(path), pairs, is_heading=parent_tag in _HEADINGS):
        return ARTICLE
    names_a_record = _query_names_a_record(pairs) or _path_names_a_record(path)
    if path.endswith(_PAGES) and not query:  # a manual is full of links such as "remove()"
        return "text" if names_a_record and is_order(text) else None
    if not is_order(text):  # "Remove a stain", but also "Remove Ann from the team"
        return "text" if names_a_record or not _echoes(words, path) else None
    if is_order(text, LEAVING) and (query or not path.endswith("/")):
        return "logout"
    return "order" if names_a_record and "".join(words) not in _TOPICS else "text"


def is_reading_command(command: str) -> bool:
    words = words_of(command)
    begins_reading = bool(words) and (words[0] in _READS or words[-1] in _READS)
    is_joined = command.lower().startswith(("view", "show", "list", "get", "display"))
    return (begins_reading or is_joined) and not has_verb(words, ANY_VERB)


def commands_in(query: str) -> list[str]:
    """The values of the command parameters of a query or a form."""
    return [value for name, value in _pairs(query) if "".join(words_of(name)) in _COMMANDS]


def _pairs(query: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in re.split("[&;]", query) if pair)
    return [(unquote_plus(name), unquote_plus(value)) for name, _, value in pairs]


def _parameter_sign(name: str, value: str) -> str | None:
    words = words_of(name)
    key = "".join(words)
    if key in _LOGIN_PARAMETERS and STAND_IN.fullmatch(value.encode(errors="replace")):
        return None  # the seed's own login, which such a site repeats in every link
    if (value and key.endswith(_TOKENS)) or _NAMED_BY_TOKEN.fullmatch(name):
        return "token"
    if len(words) > 1 and words[0] in _COMMANDS and "[" in name:  # do[edit]
        key, value = words[0], "".join(words[1:])
    if key in _COMMANDS and value.strip("-1"):
        if is_reading_command(value):
            return None
        changes = is_order(value, ANY_VERB) or has_verb(words_of(value), ANY_VERB)
        return "command" if changes else "unknown"
    if value.startswith("Special:"):
        return "verb" if has_verb(words_of(value[8:]), ANY_VERB) else None
    if key in _ROUTES:
        if "/" in value.strip("/"):
            return _path_sign("/" + value.strip("/"), has_record=True)
        if is_order(value, CHANGING if key in _VIEWS or key == "q" else ANY_VERB):
            return "command" if key in ("mode", "a", "wo") and is_order(value) else "verb"
    if is_order(name):  # ?delete=3, ?add-to-cart=5, ?logout
        return "command" if is_order(name, LEAVING) or value.isdecimal() else "verb"
    if key not in _TITLES and key not in _VIEWS and (has_verb(words) or is_order(name, ANY_VERB)):
        return "verb"
    if words and words[-1] in _SECRETS:
        return "secret" if len(value) > 5 and not value.isdecimal() else None
    names_a_thing = key in _TITLES or not words or words[-1] in _IDENTIFIERS or key.endswith("id")
    return "secret" if not names_a_thing and _RANDOM.fullmatch(value) else None


def _path_sign(path: str, has_record: bool) -> str | None:
    """`has_record` says whether the query names one."""
    segments = _NO_RECORD.sub("/-", path).strip("/").split("/")
    if _WIKI_TITLE.fullmatch(path) or (_FILE.search(path) and not _SCRIPT.search(path)):
        return None
    signs = {_segment_sign(segments, place, has_record) for place in range(len(segments))}
    if "logout" in signs and not path.endswith("/"):  # which is how blogs end their permalinks
        return "logout"
    if path.endswith(_PAGES):  # a file, unless the site only dresses its routes up as files
        is_route = has_record or any(map(_ID.fullmatch, (_ENDING.sub("", s) for s in segments)))
        return "verb" if is_route and signs - {None} else None
    return "record" if "record" in signs else "verb" if signs - {None} else None


def _segment_sign(segments: list[str], place: int, has_record: bool) -> str | None:
    before, after = segments[max(0, place - 1) : place], segments[place + 1 :]
    name, is_script = _ENDING.sub("", segments[place]), bool(_SCRIPT.search(segments[place]))
    words = words_of(name.removeprefix("Special:"))
    if _ID.fullmatch(name) or not words:
        return None
    if after:
        has_record = bool(_ID.fullmatch(after[0]))
    elif before:
        has_record |= bool(_ID.fullmatch(before[0]))
    if before and before[0].lower() in _BASKETS and is_order(name, ANY_VERB):
        return "record"  # /cart/add
    if is_order(name, LEAVING) and not after and (is_script or _is_account_folder(before)):
        return "logout"
    if is_order(name) or (is_script and has_verb(words)):
        return "record" if has_record and "".join(words) not in _TOPICS else "verb"
    if words[0] in _FORMS:
        return None
    if is_order(name, ANY_VERB):
        return "verb" if has_record or is_script else None
    # /7/delete-draft, but also /7/remove-duplicates
    return "verb" if has_record and len(words) <= 3 and has_verb(words) else None


def _is_account_folder(folders: list[str]) -> bool:
    return not folders or bool(
        re.search("user|account|auth|session|member|admin", folders[0], re.I)
    )


def _query_names_a_record(pairs: list[tuple[str, str]]) -> bool:
    return any(value and "".join(words_of(name)) not in _VIEWS for name, value in pairs)


def _path_names_a_record(path: str) -> bool:
    return any(map(_ID.fullmatch, _NO_RECORD.sub("/-", path).split("/")))


def _attribute_sign(attributes: Mapping[str, str | None]) -> str | None:
    for name, value in attributes.items():
        if name in _WRITE_ATTRIBUTES or (
            name in _METHOD_ATTRIBUTES and (value or "get").lower() != "get"
        ):
            return "method"
        if name in _CONFIRM_ATTRIBUTES or (name == "onclick" and _CONFIRMATION.search(value or "")):
            return "confirm"
    return None


def _is_title(
    words: list[str], path: str, pairs: list[tuple[str, str]], *, is_heading: bool
) -> bool:
    """Whether a link's words are the name of the article that its URL stands for."""
    if not pairs:
        is_permalink = is_heading and path.endswith("/")
        return _echoes(words, path) and (is_permalink or bool(_WIKI_TITLE.fullmatch(path)))
    (name, value), *others = pairs
    if others or not words:
        return False
    return name in _TITLES and words_of(value)[-len(words) :] == words


def _echoes(words: list[str], path: str) -> bool:
    return "".join(words_of(unquote(path))).endswith("".join(words))
