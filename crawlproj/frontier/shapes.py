"""The account that each shape of URL keeps: what its pages brought, and what that earns.

Invariants:
- Only a page that brings something raises what its shape may still ask for, and by a bounded sum.
- Shapes that have brought next to nothing also share an account, so a trap gains nothing by
  making up ever new shapes.
"""

from dataclasses import astuple, dataclass, field
from enum import StrEnum
from typing import Any
from zlib import crc32

ANY_SHAPE = "/**"
_MOST_SHAPES = 256
_MOST_REPEATS = 4096
_PROOF = 3  # fruitful pages; the first often brings no more than the shape's own template
_LONGEST_GAP = 128
_GAP_AMONG_DISTINCT_PAGES = 32
_MOST_DOUBLINGS = 3
_GLANCE_AT_EVERY = 8
_FIRST_WITH_TOKENS = 10  # a session's copies are known only if the originals were read

# In multiples of the patience.
_SAMPLED_FROM = 6
_SAMPLED_FOR = 2
_SHARED_ACCOUNT = 3
_SLIGHT_DEPTH = 200
_SLIGHT_PAGES = 10_000
_HALVINGS = 5


class Yield(StrEnum):
    """What a page brought. The letters are stored."""

    TEXT = "t"  # words that the site has not shown before
    LINKS = "l"  # new links to a shape that has been fruitful
    SLIGHT = "s"  # only new numbers or images, which a program could make up for ever
    COPY = "c"  # one of the first few copies of a page, as in another language's folder
    NOTHING = "n"


@dataclass(slots=True)
class Shape:
    pages: int = 0
    fruitful: int = 0
    slight: int = 0
    barren: int = 0
    dry: int = 0  # barren pages since the last that was not
    streak: int = 0  # close readings in a row that found content
    unread: int = 0  # pages since the last that was read closely
    credit: int = 5  # how many more pages may count as fruitful for linking here
    is_calendar: bool | None = None
    has_tokens: bool = False
    is_renewed: bool = False  # a new or changed page has brought something in this pass
    last_yield: str = Yield.TEXT.value  # of the last page that was read closely
    last_figures: int = 0
    last_numbers: int = 0
    last_minhash: str = ""

    @property
    def is_proven(self) -> bool:
        return self.fruitful + self.slight >= _PROOF

    def is_due(self, suspicious: bool) -> bool:
        """Whether to read the next page closely. The longer all went well, the more rarely."""
        if self.dry or (self.has_tokens and self.pages < _FIRST_WITH_TOKENS + 4 * self.barren):
            return True
        if suspicious or self.is_calendar:
            gap = min(self.streak**2 // 8, _LONGEST_GAP)
        else:
            gap = _GAP_AMONG_DISTINCT_PAGES << min(self.streak, _MOST_DOUBLINGS)
        return self.pages >= _PROOF and self.unread >= gap

    def passes_unseen(self) -> bool:
        """Enter a page as fruitful without a look, as most pages of a flourishing shape are."""
        if self.streak < _PROOF or self.barren or self.slight or not self.unread % _GLANCE_AT_EVERY:
            return False
        self.pages += 1
        self.fruitful += 1
        self.unread += 1
        return True

    def record(self, found: Yield, patience: int, *, read_closely: bool) -> None:
        self.pages += 1
        self.streak = self.streak + read_closely if found in (Yield.TEXT, Yield.SLIGHT) else 0
        self.unread += not read_closely
        if found is Yield.TEXT:
            self.fruitful += 1
            self.dry, self.credit = 0, patience
        elif found is Yield.SLIGHT:
            self.slight += 1
            self.dry, self.credit = max(0, self.dry - probation(patience)), patience
        elif found is Yield.LINKS:
            self.dry = 0
        elif found is Yield.NOTHING:
            self.barren += 1
            self.dry += 1

    def has_room_for_slight(self, depth: int, patience: int) -> bool:
        """A counter and a catalogue look alike, so both get a long run that still ends."""
        reach = self.slight if self.is_calendar else min(self.slight, depth)
        return reach < _SLIGHT_DEPTH * patience and self.slight < _SLIGHT_PAGES * patience

    def rate(self, patience: int) -> float:
        """The share of doubted URLs that are requested: all, then ever fewer, then none."""
        over = self.dry - _SAMPLED_FROM * patience - self.fruitful
        if over < 0:
            return 1.0
        span = _SAMPLED_FOR * patience
        return 0.5 ** (1 + _HALVINGS * over // span) if over < span else 0.0


def probation(patience: int) -> int:
    """After this many barren pages in a row, their links are put off."""
    return max(1, patience // 5)


@dataclass(slots=True)
class Site:
    """The accounts of one origin."""

    shapes: dict[str, Shape] = field(default_factory=dict)
    shared: Shape = field(default_factory=Shape)
    repeats: list[int] = field(
        default_factory=list
    )  # what is likely to come again, for a resumed run
    is_recalled: bool = False  # whether the store has been asked about it

    @property
    def size(self) -> int:
        return 2 + len(self.shapes) + len(self.repeats) // 8

    def shape(self, name: str) -> Shape:
        if (shape := self.shapes.get(name)) is None:
            if len(self.shapes) >= _MOST_SHAPES:
                del self.shapes[min(self.shapes, key=lambda each: self.shapes[each].pages)]
            shape = self.shapes[name] = Shape()
        return shape

    def accounts(self, shape: Shape) -> tuple[Shape, ...]:
        return (shape,) if shape.is_proven else (shape, self.shared)

    def remember(self, checksums: list[int]) -> None:
        if len(self.repeats) < _MOST_REPEATS:
            self.repeats = list({*self.repeats, *checksums})[:_MOST_REPEATS]

    def refuser(self, name: str, url: str, patience: int) -> str | None:
        """The shape that has no request left for this doubted URL, if any."""
        shape, lot = self.shapes.get(name) or Shape(), crc32(url.encode()) / 2**32
        if lot >= shape.rate(patience):
            return name
        if not shape.is_proven and self.shared.dry >= _shared_limit(patience):
            return ANY_SHAPE
        return None

    def stored(self) -> dict[str, Any]:
        shapes = [[name, *astuple(shape)] for name, shape in self.shapes.items()]
        return {"shapes": shapes, "shared": astuple(self.shared), "repeats": self.repeats}

    def restore(self, stored: dict[str, Any]) -> None:
        self.shapes |= {name: Shape(*fields) for name, *fields in stored["shapes"]}
        self.shared, self.repeats = Shape(*stored["shared"]), stored["repeats"]


def _shared_limit(patience: int) -> int:
    return _SHARED_ACCOUNT * (_SAMPLED_FROM + _SAMPLED_FOR) * patience
