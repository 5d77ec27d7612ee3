"""Recognises the credentials in URLs, and takes them out of text that is shown or stored."""

import re

_SECRET_NAME = re.compile(
    r"(?!.*(?:page|next|continuation))"
    r"(?:.*(?:token|secret|passw(?:or)?d|signature|credentials?|(?:api|access|auth|private)[-_]?key)"
    r"|(?:.*[-_])?(?:auth|authorization|jwt|pwd|pass|sig))",
    re.IGNORECASE,
)
# A short `key` is as often the id of a ticket or a setting.
_SHORTEST_KEY = 20
_LOGIN_IN_URL = re.compile(r"(?:(?<=//)|(?<=\\\\))[^/\\?#\s<>\"]*@")
_ANY_LOGIN = re.compile(r"^(\s*[a-z][a-z0-9+.-]*:/+)?.*@", re.IGNORECASE | re.DOTALL)


def is_secret_parameter(name: str, value: str) -> bool:
    if name.lower() == "key":
        return len(value) >= _SHORTEST_KEY
    return bool(value and _SECRET_NAME.fullmatch(name))


def without_logins(text: str) -> str:
    """A header's value without the `user:password@` of the URLs in it."""
    return _LOGIN_IN_URL.sub("", text) if "@" in text else text


def safe_to_echo(typed: str) -> str:
    """What an error may repeat of a URL that did not parse, where a login may be anywhere."""
    return re.sub(r"\?.+", "?...", _ANY_LOGIN.sub(r"\1...@", typed), flags=re.DOTALL)[:100]
