"""The changes that a tab has made to its page, and how each might be taken back.

Taking a change back before the next is what keeps independent controls from being combined.
"""

from dataclasses import dataclass

from crawlproj.states.state_graph import Candidate, Node, Step
from crawlproj.store.connection import Document

_ESCAPE = "key Escape"
_MOST_REPEATS = 3
_ONE_WAY_ROLES = ("radio", "option")


@dataclass
class Change:
    source: Node
    target: Node
    effect: str | None
    dismissals: list[str]  # the keys of events without an element, such as Escape
    toggle: Candidate | None  # the fired element, as the changed page offers it
    repeats: int  # how many attempts to take a change back have only brought more

    def is_gone_from(self, node: Node) -> bool:
        """Whether something else has taken it back, as choosing from a menu closes that."""
        if self.target.screen.overlay != self.source.screen.overlay:
            return node.screen.overlay != self.target.screen.overlay
        return node.lines == self.source.lines != self.target.lines


class Trail:
    def __init__(self) -> None:
        self._changes: list[Change] = []

    @property
    def last(self) -> Change | None:
        return self._changes[-1] if self._changes else None

    def clear(self) -> None:
        self._changes.clear()

    def returns_to(self, node: Node) -> bool:
        """Forget the changes since a state, if the trail has been there."""
        for position, change in enumerate(self._changes):
            if change.source is node:
                del self._changes[position:]
                return True
        return False

    def extend(
        self,
        step: Step,
        event: Document,
        target: Node,
        screen: Document,
        repeats: int,
        *,
        is_taking_back: bool,
    ) -> None:
        """`screen` is the agent's answer after the event."""
        source, kind = step.source, event["event"]
        is_same_page = target.screen.page == source.screen.page
        if not is_same_page:
            self.clear()
            if target.screen.route != source.screen.route:
                return  # all is new there
        effect = screen.get("effect", {})
        # A button that adds a row each time never takes one back, whatever the rows say.
        effect = effect.get("shape" if target.lines > source.lines else "content")
        is_more_of_the_same = is_taking_back and self.last and self.last.effect == effect
        change = Change(source, target, effect, [], None, repeats)
        self._changes.append(change)
        if not is_same_page or is_more_of_the_same or repeats >= _MOST_REPEATS:
            return
        if screen.get("setTimer") and target.lines > source.lines and not target.is_stuck:
            change.dismissals.append("wait")
        if kind == "hover":
            change.dismissals.append("leave")
        has_opened = target.screen.overlay not in ("", source.screen.overlay)
        if has_opened or kind in ("contextmenu", "focus"):
            change.dismissals.append(_ESCAPE)
        may_toggle = kind == "click" and event["steps"][-1]["role"] not in _ONE_WAY_ROLES
        if may_toggle and source.url.split("#")[0] == target.url.split("#")[0]:
            again = (key for key in screen.get("again", ()) if key.startswith("click "))
            change.toggle = target.by_key.get(next(again, ""))
            if change.toggle is None and event["steps"][-1]["role"] != "tab":
                change.toggle = _twin(source.by_key[step.key], target)

    def way_back(self, node: Node) -> tuple[str, int] | None:
        """The next key to try, with its change's `repeats`. None once all have been tried."""
        while change := self.last:
            known = [key for key, name in node.exits.items() if name == change.source.name]
            toggle = change.toggle and _twin(change.toggle, node)
            if change.is_gone_from(node):
                change.dismissals, toggle = [], None
                known = []
            if known and (change.dismissals or change.toggle):
                key, change.dismissals, change.toggle = known[0], [], None
            elif change.dismissals:
                key = change.dismissals.pop(0)
            elif toggle:
                key, change.toggle = toggle.key, None
            else:
                self._changes.pop()
                return None
            if node.exits.get(key) != node.name:
                return key, change.repeats
        return None


def _twin(candidate: Candidate, node: Node) -> Candidate | None:
    """The same control in another state, or else the only one of its family there."""
    family = [each for each in node.candidates if each.family == candidate.family]
    return node.by_control.get(candidate.control) or (family[0] if len(family) == 1 else None)
