"""Bytes into text."""

from w3lib.encoding import html_to_unicode


def decode(body: bytes, content_type: str | None = None) -> tuple[str, str]:
    """The encoding that a browser would read the body in, and the text."""
    if body[-5:].lower() == b"<meta":
        body = body[:-5]  # the library panics on this ending
    return html_to_unicode(content_type, body)
