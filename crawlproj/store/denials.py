"""MongoDB's refusals of a whole database, in words that say what to do."""

import re

from crawlproj.errors import StoreError, UsageError

_UNAUTHORIZED, _INVALID_NAMESPACE, _DIFFERS_IN_CASE = 13, 73, 13297
_ATLAS = 8000  # its shared clusters give every refusal this code


class NotAllowed(StoreError):
    """The user in MONGO_URI lacks the right to do this."""


def denial(code: int | None, message: str, database: str | None) -> Exception | None:
    """The error for a refusal that no retry and no other document would get past."""
    if code == _UNAUTHORIZED or (code == _ATLAS and re.search("not (allowed|authorized)", message)):
        if "requires authentication" in message:
            return UsageError("MongoDB asks for a login: put user:password@ into MONGO_URI")
        place = f" in the database {database}" if database else ""
        return NotAllowed(
            f"the user in MONGO_URI may not do this{place}: "
            "it takes the role read to ask and export, and readWrite to crawl and drop"
        )
    if code == _DIFFERS_IN_CASE:
        other = re.search(r"already have: \[([^\]]+)\]", message)
        return UsageError(
            f"MongoDB cannot keep {database} beside {other[1] if other else 'another database'}, "
            "as the names differ only in case: use that one, or another -a crawl=NAME"
        )
    if code in (_INVALID_NAMESPACE, _ATLAS) and re.search("too long|at most|nvalid d", message):
        most = re.search(r"(\d+) (?:bytes|characters)", message)
        length = f", of at most {most[1]} characters" if most else ""
        return UsageError(
            f"this MongoDB refuses the name {database}: give a shorter -a crawl=NAME{length}"
        )
    return None
