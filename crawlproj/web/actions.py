"""Judges whether following a link would change the site.

Evidence comes as signs, from the URL and from the link's markup. A strong sign always holds a link
back. A doubt does so only under a login, which is what makes a request dangerous, and then not if
the link has the form of an article or a sitemap lists it.
"""

import re
from collections.abc import Collection, Mapping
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

_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jspa?|cgi|pl|cfm|do|action|json)$", re.IGNORECASE)
_DOCUMENT = re.compile(r"\.(?!s?html?$)[a-z][a-z0-9]{1,4}$", re.IGNORECASE)
_ID = re.compile(r"\d+|[0-9a-f-]{24,}|[A-Z]{2,}-\d+")
_DATE = re.compile(r"/(?:19|20)\d\d(?:/[01]?\d(?:/[0-3]?\d)?)?(?=/)")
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
    pairs = _pairs(query)
    signs = {_parameter_sign(name, value) for name, value in pairs}
    signs.add(_path_sign(unquote(path), _query_names_a_record(pairs)))
    if "secret" in signs and "verb" in signs:
        signs.add("token")
    return {sign for sign in signs if sign}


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
    is_page = path.endswith((".html", ".htm")) and not query
    if not is_order(text):  # "Remove a stain", but also "Remove Ann from the team"
        return "text" if names_a_record or not (is_page or _echoes(words, path)) else None
    if is_order(text, LEAVING) and not (is_page or (path.endswith("/") and not query)):
        return "logout"
    return "order" if names_a_record and not is_page else "text"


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
    if _WIKI_TITLE.fullmatch(path):
        return None
    segments = _DATE.sub("/date", path).strip("/").split("/")
    if _DOCUMENT.search(segments[-1]) and not _SCRIPT.search(segments[-1]):
        return None  # delete.png
    sign = None
    for place, segment in enumerate(segments):
        name = re.sub(r"\.s?html?$|^Special:", "", _SCRIPT.sub("", segment))
        if _ID.fullmatch(name):
            continue
        before, after = segments[max(0, place - 1) : place], segments[place + 1 :]
        is_last, is_script = not after, bool(_SCRIPT.search(segment))
        record_follows = bool(after and _ID.fullmatch(after[0]))
        has_own_record = (
            record_follows
            or (is_last and has_record)
            or (is_last and any(_ID.fullmatch(other) for other in segments[:place]))
        )
        if is_order(name) or (is_script and has_verb(words_of(name))):
            if is_order(name, LEAVING) and is_last and place < 3 and not path.endswith("/"):
                return "logout" if is_script or _is_account_folder(before) else "verb"
            if has_own_record:
                return "record"
            sign = "verb"
        elif before and is_order(f"{before[0]} {name}", ANY_VERB) and _is_basket(before[0]):
            return "record"  # /cart/add
        elif is_order(name, ANY_VERB) and (record_follows or has_own_record or is_script):
            sign = sign or (None if name.lower() in ("edit", "add") else "verb")
        elif has_own_record and len(words := words_of(name)) <= 3 and has_verb(words):
            sign = "verb"  # /7/delete-draft, but also /7/remove-duplicates
    return sign


def _is_account_folder(folders: list[str]) -> bool:
    return not folders or bool(
        re.search("user|account|auth|session|member|admin", folders[0], re.I)
    )


def _is_basket(folder: str) -> bool:
    return folder.lower() in ("cart", "basket", "wishlist", "compare")


def _query_names_a_record(pairs: list[tuple[str, str]]) -> bool:
    return any(value and "".join(words_of(name)) not in _VIEWS for name, value in pairs)


def _path_names_a_record(path: str) -> bool:
    return any(map(_ID.fullmatch, _DATE.sub("/date", path).split("/")))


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


def is_action_url(url: str) -> bool:
    return rule_against(url_signs(url), logged_in=False) is not None


def is_action_text(text: str, url: str) -> bool:
    return rule_against({link_sign(url, text, {})}, logged_in=False) is not None
