"""Ids that any worker computes alone."""

from hashlib import sha256


def guid(name: str) -> bytes:
    """The first 128 bits of the SHA-256 of a page's key, or of whatever else names a document."""
    return sha256(name.encode()).digest()[:16]
