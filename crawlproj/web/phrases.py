"""What a few words say, in a URL or on a link: whether they give an order."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate

from crawlproj.web.action_words import ACTION_WORDS

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans("\u0142\u0131\u0111", "lid")  # these have no accent to take off
_LONGEST_PHRASE = 3


def words_of(text: str) -> list[str]:
    """In lower case and without accents. `deleteUser` and `delete_user` are two words."""
    words = " ".join(_WORD_BREAK.split(text)).casefold()
    if not words.isascii():
        words = _ACCENT.sub("", unicodedata.normalize("NFKD", words)).translate(_PLAIN_LETTERS)
    return words.split()


def vocabulary(*lists: str) -> frozenset[str]:
    return frozenset("".join(words_of(word)) for name in lists for word in ACTION_WORDS[name])


LEAVING = vocabulary("leave")
CHANGING = vocabulary("leave", "change")
ANY_VERB = vocabulary("leave", "change", "weak")
_OBJECTS = vocabulary("objects")
_KNOWN = ANY_VERB | _OBJECTS
_TINY = {word for word in _KNOWN if len(word) < 3 and word.isascii()}  # "pinto" is no order
_LONGEST_WORD = max(map(len, _KNOWN))
_ENDS = CHANGING | {words_of(verb)[0] for verb in ACTION_WORDS["leave"] + ACTION_WORDS["change"]}
_LONGEST_ORDER = 60


def may_be_an_order(text: str) -> bool:
    """A quick test that every order passes, since this runs for each link of each page."""
    if len(text) > _LONGEST_ORDER:
        return False
    if not text.isascii():
        return is_order(text) or has_verb(words_of(text))
    words = text.lower().strip("[]()<>!.+-|* ").replace("-", " ").split()
    return bool(words) and (words[0] in _ENDS or words[-1] in _ENDS or "".join(words[-2:]) in _ENDS)


@lru_cache(maxsize=4096)
def is_order(text: str, verbs: frozenset[str] = CHANGING) -> bool:
    """Whether a text is one of the verbs with nothing but objects: "Delete this comment".

    It is cut into known words wherever it can be, since `deletecomment` and Japanese have no gaps.
    """
    words = [word for word in words_of(text[:80]) if not word.isdecimal()]
    letters, gaps = "".join(words), {0, *accumulate(map(len, words))}
    # For each position that known words reach, whether a verb is among them.
    reached = {0: False}
    for start in range(len(letters)):
        if start in reached:
            for end in range(start + 1, min(start + _LONGEST_WORD, len(letters)) + 1):
                word = letters[start:end]
                if word in _KNOWN and (word not in _TINY or {start, end} <= gaps):
                    reached[end] = reached.get(end) or reached[start] or word in verbs
    return reached.get(len(letters), False)


def has_verb(words: list[str], verbs: frozenset[str] = CHANGING) -> bool:
    """Whether the words begin or end with one of the verbs, whatever the others are."""
    return any(
        "".join(words[:length]) in verbs or "".join(words[-length:]) in verbs
        for length in range(1, min(_LONGEST_PHRASE, len(words)) + 1)
    )
