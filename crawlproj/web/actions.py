"""Recognises links that do something, such as logging out or deleting, when followed."""

import re
from urllib.parse import unquote

from crawlproj.web.urls import path_and_query

_LEAVE = r"(?:log|sign)[-_ ]?(?:out|off)"
_CHANGE = (
    r"(?:delete|remove|destroy|erase|trash|unsubscribe|deactivate|revoke|upvote|downvote|unfollow"
    r"|add[-_ ]?to[-_ ]?(?:cart|basket|bag|wishlist|compare)|(?:empty|clear)[-_ ]?(?:cart|basket))"
)
_VERB = f"(?:{_LEAVE}|{_CHANGE})"
_SCRIPT = r"(?:\.(?:php|aspx?|jsp|cgi|do|action))?"

_HINT = re.compile(f"{_VERB}|cart|basket|wishlist|del|vote|cancel")
_PARAMETER = re.compile(
    rf"(?:^|&)(?:(?:action|act|do|cmd|op|task|mode|_method|route)=(?:[^&]*[-_./])?"
    rf"(?:{_VERB}|del|vote|cancel|cart/add)(?![a-z])|{_VERB}(?:[-_]?(?:item|id))?(?:[=&]|$))"
)
_SEGMENT = re.compile(
    rf"/(?:{_VERB}{_SCRIPT}|{_LEAVE}\.html?|(?:delete|remove|close)[-_]?account{_SCRIPT}"
    rf"|(?:cart|basket|wishlist)/(?:add|clear|empty|update){_SCRIPT}|\d+/(?:vote|cancel))(?:/|$)"
)
# delete_item.php?id=3 and /deleteUser/3 act on something; /delete-old-files is an article.
_COMPOUND = re.compile(rf"/(?:{_VERB}[-_]?[a-z]+|[a-z]+[-_]{_VERB}){_SCRIPT}(?:/\d+/?\?|/?\?.)")
_READING = re.compile(
    r"/(?:wiki|docs?|documentation|manual|man|reference|help|faq|guides?|tutorials?|tags?"
    r"|dictionary|glossary|(?:blog|news|articles?)(?!.*/\d+(?:/|$)))/"
)
_LEAVING_TEXT = re.compile(_LEAVE)
_CHANGING_TEXT = re.compile(rf"{_CHANGE}(?: (?:this|my|item|account|post|comment|from cart))*")
_NAMES_A_RECORD = re.compile(r"\?.|/\d+(?:/|$)")
ACTION_TEXT_HINT = re.compile(_VERB, re.IGNORECASE)


def is_action_url(url: str) -> bool:
    """Whether the URL alone says that requesting it changes something."""
    path, query = (unquote(part).lower() for part in path_and_query(url))
    target = f"{path}?{query}"
    if not _HINT.search(target):
        return False
    if _PARAMETER.search(query):
        return True
    return not _READING.search(path) and bool(_SEGMENT.search(path) or _COMPOUND.search(target))


def is_action_text(text: str, url: str) -> bool:
    """Whether a link's text marks it as an action. "DELETE" in a manual's index does not."""
    path, query = path_and_query(url.lower())
    if _READING.search(path) or (path.endswith((".html", ".htm")) and not query):
        return False
    text = text.lower()
    if _LEAVING_TEXT.fullmatch(text):
        return True
    return bool(_CHANGING_TEXT.fullmatch(text) and _NAMES_A_RECORD.search(f"{path}?{query}"))
