"""Bytes into text."""

from w3lib.encoding import html_to_unicode, http_content_type_encoding


def decode(body: bytes, content_type: str | None = None) -> tuple[str, str]:
    """The encoding that a browser would read the body in, and the text."""
    if body[-5:].lower() == b"<meta":
        body = body[:-5]  # the library panics on this ending
    return html_to_unicode(content_type, body)


def decode_plain(body: bytes, content_type: str | None = None) -> str:
    """A text file: by its byte order mark, else its charset, else as UTF-8 or Windows-1252."""
    # With no charset, one in the HTML that the text quotes would be taken for its own.
    charset = http_content_type_encoding(content_type) or ("utf-8" if is_utf8(body) else "cp1252")
    return decode(body, f"text/plain; charset={charset}")[1]


def is_utf8(body: bytes) -> bool:
    return body.decode(errors="ignore").encode() == body
